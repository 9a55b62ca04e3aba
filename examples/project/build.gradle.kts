plugins { `java-library` }

repositories { mavenCentral() }

// Through env, as a daemon would look for the command on the PATH that it was started with.
val printed = providers.exec { commandLine("env", "pybridge", "classpath") }.standardOutput.asText
val pybridge = files(printed.map { it.trim().split(File.pathSeparator) })

dependencies {
    compileOnly(pybridge)
    testImplementation(pybridge)
}

dependencies {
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
