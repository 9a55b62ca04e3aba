rootProject.name = "pybridge"

include("pybridge-arrow", "pybridge-spark")

project(":pybridge-arrow").projectDir = file("java/formats")

project(":pybridge-spark").projectDir = file("java/spark")

dependencyResolutionManagement { repositories { mavenCentral() } }
