// The root project's allprojects block gives this one its lints, jars and publication.
// tools/build_jar.py adds the core's classes to the jar that the Python package carries.

dependencies {
    implementation(project(":"))
    // Spark brings these at run time. They are the pinned set that a build with no Gradle fetches.
    rootProject.file("pybridge/_jvm/maven/pins/spark.sha256").forEachLine { line ->
        if (!line.startsWith("#")) {
            val path = line.substringAfterLast(" ").split("/").dropLast(1)
            val (name, version) = path.takeLast(2)
            compileOnly("${path.dropLast(2).joinToString(".")}:$name:$version@jar")
        }
    }
}

// Spark's classes carry annotations whose jars are not among those. Nothing here is API to document.
tasks.withType<JavaCompile>().configureEach {
    val waived = listOf("-Xlint:-classfile", "-Xdoclint/package:-org.pybridge.spark")
    if (name.startsWith("lint")) options.compilerArgumentProviders.add { waived }
}

tasks.javadoc { enabled = false }
