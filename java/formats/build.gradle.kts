// The root project's allprojects block gives this one its lints, jars and publication.

val arrow = "19.0.0"

/** The run-time jars less the core's, which the Python package brings. */
val pythonJars = configurations.create("pythonJars") {
    extendsFrom(configurations.implementation.get(), configurations.runtimeOnly.get())
    exclude(group = "org.pybridge")
}

dependencies {
    api(project(":"))
    api("org.apache.arrow:arrow-vector:$arrow")
    api("org.apache.arrow:arrow-memory-core:$arrow")
    runtimeOnly("org.apache.arrow:arrow-memory-unsafe:$arrow")
    // pandas and pyarrow compress Feather files unless told not to. It brings the two codecs.
    implementation("org.apache.arrow:arrow-compression:$arrow")
    // The JSON in metadata, with the version that Arrow brings.
    implementation("com.fasterxml.jackson.core:jackson-databind:2.21.0")
    // Parquet's decoders and codecs, at the versions of pybridge/_jvm/maven/pins/parquet.sha256.
    implementation("org.apache.parquet:parquet-column:1.18.2")
    implementation("org.xerial.snappy:snappy-java:1.1.10.12")
    implementation("com.github.luben:zstd-jni:1.5.7-6")
    implementation("at.yawk.lz4:lz4-java:1.14.1")
    implementation("org.brotli:dec:0.1.2")
    // Users bring their own. It is the oldest that is tested, as in pins/kafka.sha256.
    compileOnly("org.apache.kafka:kafka-clients:3.9.2")
    // The benchmark's peer.
    pythonJars("org.apache.arrow:arrow-c-data:$arrow")
}

// Arrow's classes carry annotations whose jars it does not pass on.
tasks.withType<JavaCompile>().configureEach {
    if (name.startsWith("lint")) options.compilerArgumentProviders.add { listOf("-Xlint:-classfile") }
}

tasks.test { jvmArgs("--add-opens=java.base/java.nio=ALL-UNNAMED") }

tasks.register<Sync>("deps") {
    description = "Gathers the jars that tests and examples load."
    from(tasks.jar, pythonJars)
    into(rootProject.layout.buildDirectory.dir("deps/arrow"))
}
