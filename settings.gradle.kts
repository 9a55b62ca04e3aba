rootProject.name = "pybridge"

include("pybridge-arrow")

project(":pybridge-arrow").projectDir = file("java/arrow")

dependencyResolutionManagement { repositories { mavenCentral() } }
