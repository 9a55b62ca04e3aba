plugins { `java-library` }

repositories {
    // Where `tools/gradle publishToMavenLocal` in pybridge's checkout puts the jar.
    mavenLocal { content { includeGroup("org.pybridge") } }
    mavenCentral()
}

dependencies {
    // The Python package brings this jar at run time, so it is not bundled.
    api("org.pybridge:pybridge:0.1.0")

    testImplementation(platform("org.junit:junit-bom:6.0.3"))
    testImplementation("org.junit.jupiter:junit-jupiter")
    testRuntimeOnly("org.junit.platform:junit-platform-launcher")
}

tasks.withType<JavaCompile>().configureEach {
    options.release = 17
    // Lets pybridge's errors name the constructor's parameters.
    options.compilerArgs.add("-parameters")
}

tasks.test {
    useJUnitPlatform()
    // Off-heap memory is native access, which JDK 22 and later warn of.
    jvmArgs("--enable-native-access=ALL-UNNAMED")
}
