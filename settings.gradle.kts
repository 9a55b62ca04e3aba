rootProject.name = "pybridge"

dependencyResolutionManagement { repositories { mavenCentral() } }
