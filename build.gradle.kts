// Core plugins only: every tool comes from Maven Central.

import java.util.Properties

val release = Regex("""(?m)^version = "(.+)"""").find(file("pyproject.toml").readText())!!.groupValues[1]

/** Error Prone and google-java-format stand on javac's internals. */
val javacInternals =
    listOf("api", "code", "comp", "file", "main", "model", "parser", "processing", "tree", "util")
        .map { "--add-opens=jdk.compiler/com.sun.tools.javac.$it=ALL-UNNAMED" }

plugins { `java-library` }

allprojects {
    apply(plugin = "java-library")
    apply(plugin = "maven-publish")
    group = "org.pybridge"
    version = release

    java {
        withSourcesJar()
        withJavadocJar()
    }

    val errorProne = configurations.create("errorProne")
    dependencies {
        errorProne("com.google.errorprone:error_prone_core:2.42.0")
        testImplementation(platform("org.junit:junit-bom:6.0.3"))
        testImplementation("org.junit.jupiter:junit-jupiter")
        testRuntimeOnly("org.junit.platform:junit-platform-launcher")
    }

    // tools/build_jar.py passes javac the same release and encoding, and gets the same classes.
    tasks.withType<JavaCompile>().configureEach {
        options.release = 17
        options.encoding = "UTF-8"
    }

    val lint = tasks.register("lint") { description = "Runs javac's lints, doclint and Error Prone." }
    sourceSets.configureEach {
        val set = this
        val check =
            tasks.register<JavaCompile>(getTaskName("lint", "Java")) {
                source = set.java
                classpath = set.compileClasspath
                destinationDirectory = layout.buildDirectory.dir("lint/${set.name}")
                options.annotationProcessorPath = errorProne
                options.isFork = true
                options.isIncremental = false
                options.forkOptions.jvmArgs = javacInternals
                options.compilerArgs =
                    listOf(
                        "-Xlint:all,-processing",
                        "-Werror",
                        if (set.name == "main") "-Xdoclint:all/protected" else "-Xdoclint:none",
                        "-Xdoclint/package:-org.pybridge.internal,-org.pybridge.internal.*",
                        "-XDcompilePolicy=simple",
                        "--should-stop=ifError=FLOW",
                        "-Xplugin:ErrorProne",
                    )
            }
        lint { dependsOn(check) }
    }

    tasks.withType<Jar>().configureEach {
        manifest.attributes("Implementation-Version" to release)
    }
    tasks.javadoc { exclude("**/internal/**").also { classpath += sourceSets.main.get().output } }
    tasks.test {
        useJUnitPlatform()
        jvmArgs("--enable-native-access=ALL-UNNAMED")
        val full = org.gradle.api.tasks.testing.logging.TestExceptionFormat.FULL
        testLogging.exceptionFormat = full
        testLogging.quiet { // The Makefile passes --quiet.
            events("failed")
            exceptionFormat = full
        }
    }
    configure<PublishingExtension> {
        publications.create<MavenPublication>("library") { from(components["java"]) }
    }
}

sourceSets {
    main {
        java.setSrcDirs(listOf("java/src/main/java"))
        resources.setSrcDirs(listOf("java/src/main/resources"))
    }
    test { java.setSrcDirs(listOf("java/src/test/java")) }
    create("stress") { java.setSrcDirs(listOf("java/src/stress/java")) }
}

val jcstress = "org.openjdk.jcstress:jcstress-core:0.16"

tasks.register<JavaExec>("stress") {
    description = "Races the lock-free parts with jcstress, whose options go in --args."
    classpath = sourceSets["stress"].runtimeClasspath
    mainClass = "org.openjdk.jcstress.Main"
    workingDir = layout.buildDirectory.dir("stress").get().asFile
    doFirst { workingDir.mkdirs() }
}

dependencies {
    "stressImplementation"(sourceSets.main.get().output)
    "stressImplementation"(jcstress)
    "stressAnnotationProcessor"(jcstress)
    testImplementation("com.tngtech.archunit:archunit:1.4.1")
    testImplementation("com.h2database:h2:2.4.240")
    testImplementation("org.bytedeco:javacpp-platform:1.5.14")
}

val libraries = Properties().apply { file("tests/libraries.properties").reader().use(::load) }

val deps = tasks.register("deps") { description = "Fetches the jars that tests and examples load." }

for ((name, coordinates) in libraries) {
    val jars = configurations.create("${name}Jars")
    "$coordinates".split(",").forEach { dependencies.add(jars.name, it.trim()) }
    val fetch =
        tasks.register<Sync>("${name}Deps") {
            from(jars)
            into(layout.buildDirectory.dir("deps/$name"))
        }
    deps { dependsOn(fetch) }
}

val formatter = configurations.create("formatter")

dependencies { formatter("com.google.googlejavaformat:google-java-format:1.28.0") }

for ((name, flags) in
    mapOf("format" to listOf("--replace"), "checkFormat" to listOf("--dry-run", "--set-exit-if-changed"))) {
    tasks.register<JavaExec>(name) {
        classpath = formatter
        mainClass = "com.google.googlejavaformat.java.Main"
        jvmArgs(javacInternals)
        val sources =
            fileTree(".") {
                include("java/**/*.java", "tests/**/*.java", "examples/**/*.java", "benchmarks/**/*.java")
                exclude("**/build/**")
            }
        args(flags + sources.map { it.path })
    }
}
