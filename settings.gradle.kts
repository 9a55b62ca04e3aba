rootProject.name = "pybridge"

include("pybridge-arrow", "pybridge-spark")

project(":pybridge-arrow").projectDir = file("java/arrow")

project(":pybridge-spark").projectDir = file("java/spark")

dependencyResolutionManagement { repositories { mavenCentral() } }
