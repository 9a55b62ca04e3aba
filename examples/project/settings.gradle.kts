rootProject.name = "readings"
