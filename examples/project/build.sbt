import scala.sys.process._

Compile / unmanagedJars ++=
  "pybridge classpath".!!.trim.split(java.io.File.pathSeparator).toSeq.map(file).classpath

name := "readings"
version := "1"
crossPaths := false
javacOptions ++= Seq("--release", "17", "-parameters")
