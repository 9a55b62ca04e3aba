"""Examples from Scala and Kotlin, built by their own compilers."""

import pytest

from pybridge._jvm import jdks
from tests import support

from .reading import check_in_child

pytestmark = pytest.mark.slow

SCALA = """
package acme

import scala.collection.immutable.ArraySeq

sealed trait Device
case object Phone extends Device
object Day extends Enumeration { val Monday = Value }
case class User(age: Int, name: Option[String])
case class Click(
    id: Long, score: Option[Float], seq: Seq[Int], array: Array[Float], packed: ArraySeq[Double],
    user: Option[User], device: Device, day: Day.Value, price: BigDecimal, tags: Map[String, Int]
) {
  def this(id: Long) = this(id, None, Nil, null, null, None, Phone, null, null, null)
  val derived = Thread.currentThread()
}
case class Row(id: Long)
case class Cart(rows: Seq[Row], words: Seq[String], tags: Map[String, Int])

object Clicks {
  def read(count: Int): Iterator[Click] = Iterator.tabulate(count) { n =>
    val late = n == count - 1
    Click(
      n, Option.when(late)(0.5f), if (late) List(1, 2) else Vector(), Array(n.toFloat),
      ArraySeq(0.25), Option.when(late)(User(30, Some("a"))), Phone, Day.Monday, BigDecimal("1.5"),
      Map("k" -> n))
  }
  def odd(click: Click): Option[Cart] =
    Option.when(click.id % 2 == 1)(Cart(Seq(Row(click.id)), Seq("t"), click.tags))
  def pairs(): Seq[(Int, Double)] = Seq((1, 0.5), (2, 1.5))
  def maps(): List[Map[String, Any]] = List(Map("b" -> 1L, "a" -> "x"))
  def names(all: Seq[String], more: Vector[java.nio.file.Path]): Iterable[String] =
    all ++ more.map(_.toString)
  def longs(all: List[Long]): Iterator[Row] = all.iterator.map(Row.apply)
  def ints(all: Seq[Int]): Iterator[Row] = all.iterator.map(n => Row(n + 1))
  def sharded(shard: org.pybridge.Shard, count: Int): Iterator[Row] =
    Iterator.range(shard.index(), count, shard.count()).map(Row(_))
  object Inner { def read(id: Long): Option[Row] = None; def rows(id: Long) = Seq(Row(id)) }
}

class Reader(id: Long) extends Iterable[Row] {
  def iterator: Iterator[Row] = Iterator(Row(id))
  def twice(): Iterator[Row] = iterator ++ iterator
}
object Reader { def companion(id: Long): Iterator[Row] = Iterator(Row(id)) }
"""
SCALA_3 = """
enum Colour(val code: Int) { case Red extends Colour(1) }
enum Size { case Small }
case class Shirt(colour: Colour, size: Size)
def shirts(): Seq[Shirt] = Seq(Shirt(Colour.Red, Size.Small))
"""
KOTLIN = """
package acme

enum class Device { PHONE }
data class User(val age: Int)
data class Click(
    val zeta: Long, val isNew: Boolean, val score: Float?, val list: List<Int>,
    val array: FloatArray, val user: User, val device: Device, private val own: Short,
) {
    val derived: Thread = Thread.currentThread()
}
data class Row(val id: Long)
data class Unsigned(val id: Long, val count: UInt)
class Bean(val id: Long)

fun read(count: Int): Sequence<Click> = sequence {
    for (n in 0 until count) {
        yield(Click(n.toLong(), true, null, List(n) { it }, floatArrayOf(0.5f),
            User(n), Device.PHONE, 3))
    }
}
fun isLate(click: Click) = click.zeta > 0
fun rowOf(click: Click) = Row(click.zeta)
fun pairs() = listOf(1 to "a")
fun unsigned() = listOf(Unsigned(1, UInt.MAX_VALUE))

object Single { fun read(ids: List<Long>): Iterable<Bean> = ids.map(::Bean) }
class Plain { companion object { fun read(id: Long) = sequenceOf(Row(id)) } }
class Named { companion object Factory { fun read(id: Long) = sequenceOf(Row(id)) } }
class Reader(private val id: Long) : Sequence<Row> {
    override fun iterator() = listOf(Row(id)).iterator()
    fun twice() = this + this
}
"""


def rows(*ids):
    return {"id": ("int64", list(ids))}


def compile_with(folder, library, *command):
    java = [jdks.find().home / "bin" / "java", "-XX:TieredStopAtLevel=1"]
    (folder / "out").mkdir()
    support.run([*java, "-cp", support.deps(library), *command, "-d", "out"], 240, cwd=folder)


@pytest.mark.parametrize(
    ("library", "compiler"),
    [("scala2", "scala.tools.nsc.Main"), ("scala3", "dotty.tools.dotc.Main")],
)
def test_scala_methods_are_sources_and_their_objects_become_columns(tmp_path, library, compiler):
    jars = sorted((support.ROOT / "build/deps" / library).glob("scala*-library*.jar"))
    (tmp_path / "Clicks.scala").write_text(SCALA + (SCALA_3 if library == "scala3" else ""))
    path = ":".join(map(str, [*jars, jdks.own_jar()]))
    compile_with(tmp_path, library, compiler, "-classpath", path, "Clicks.scala")
    nested = "{'age': Field('user.age', fill=-1), 'name': 'user.name'}"
    mapped = "pybridge.sources.java('acme.Clicks::read', [4]).map('acme.Clicks::odd')"
    columns = ["id", "score", "seq", "array", "packed", "device", "day", "price", "tags.k"]
    cases = {
        f"read('acme.Clicks::read', 40, fields={columns})": {
            **rows(*range(40)),
            "score": ("float32", ["nan"] * 39 + [0.5]),
            "seq": ("int32", [[]] * 39 + [[1, 2]]),
            "array": ("float32", [[n] for n in range(40)]),
            "packed": ("float64", [[0.25]] * 40),
            "device": ("text", ["Phone"] * 40),
            "day": ("text", ["Monday"] * 40),
            "price": ("float64", [1.5] * 40),
            "tags.k": ("int32", list(range(40))),
        },
        f"read('acme.Clicks::read', 2, fields={nested})": {
            "age": ("int32", [-1, 30]),
            "name": ("text", [None, "a"]),
        },
        "read('acme.Clicks::read', 1, fields=['derived'])": 'are: "id", "score", "seq", "array"',
        f"read({mapped}, fields=['rows.id', 'words', 'tags.key', 'tags.value'])": {
            "rows.id": ("int64", [[1], [3]]),
            "words": ("text", [["t"]] * 2),
            "tags.key": ("text", [["k"]] * 2),
            "tags.value": ("int32", [[1], [3]]),
        },
        "read('acme.Clicks::pairs')": {"_1": ("int32", [1, 2]), "_2": ("float64", [0.5, 1.5])},
        "read('acme.Clicks::maps')": {"a": ("text", ["x"]), "b": ("int64", [1])},
        "read('acme.Clicks::names', ['a', 'a'], ['b'])": {"data": ("text", ["a", "a", "b"])},
        "read('acme.Clicks::longs', [5, 6])": rows(5, 6),
        "read('acme.Clicks::ints', [5, 6])": "Array[Int]",
        "read('acme.Clicks::sharded', 4, workers=2)": rows(0, 2, 1, 3),
        "read('acme.Clicks.Inner::rows', 5)": rows(5),
        "read('acme.Clicks.Inner::read', 5)": "returns scala.Option, which is not a source",
        "read('acme.Reader', 5)": rows(5),
        "read('acme.Reader::twice', 5)": rows(5, 5),
        "read('acme.Reader::companion', 5)": rows(5),
        "read(jpype.JClass('acme.Reader')(5).iterator())": rows(5),
    }
    if library == "scala3":
        shirt = {"colour": ("text", ["Red"]), "size": ("text", ["Small"])}
        cases["read('acme.Clicks$package::shirts')"] = shirt
    check_in_child(tmp_path, [tmp_path / "out", *jars], cases)


def test_kotlin_methods_are_sources_and_their_objects_become_columns(tmp_path):
    (stdlib,) = (support.ROOT / "build/deps/kotlin").glob("kotlin-stdlib-*.jar")
    (tmp_path / "Clicks.kt").write_text(KOTLIN)
    compiler = ["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect"]
    compile_with(tmp_path, "kotlin", *compiler, "-cp", stdlib, "Clicks.kt")
    cases = {
        "read('acme.ClicksKt::read', 2)": {
            "zeta": ("int64", [0, 1]),
            "isNew": ("bool", [True, True]),
            "score": ("float32", ["nan", "nan"]),
            "list": ("int32", [[], [0]]),
            "array": ("float32", [[0.5], [0.5]]),
            "user.age": ("int32", [0, 1]),
            "device": ("text", ["PHONE", "PHONE"]),
            "own": ("int16", [3, 3]),
        },
        "read(pybridge.sources.java('acme.ClicksKt::read', [3])"
        ".filter('acme.ClicksKt::isLate').map('acme.ClicksKt::rowOf'))": rows(1, 2),
        "read('acme.ClicksKt::pairs')": {"first": ("int32", [1]), "second": ("text", ["a"])},
        "read('acme.ClicksKt::unsigned')": '"count" has a Kotlin value class',
        "read('acme.ClicksKt::unsigned', fields=['id'])": rows(1),
        "read('acme.Single::read', [5, 6])": rows(5, 6),
        "read('acme.Plain::read', 5)": rows(5),
        "read('acme.Plain.Companion::read', 5)": rows(5),
        "read('acme.Named::read', 5)": rows(5),
        "read('acme.Reader', 5)": rows(5),
        "read('acme.Reader::twice', 5)": rows(5, 5),
    }
    check_in_child(tmp_path, [tmp_path / "out", stdlib], cases)
