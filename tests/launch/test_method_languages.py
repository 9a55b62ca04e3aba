"""Maps and filters from Scala and Kotlin, built by their own compilers with no jar of ours."""

from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import support
from tests.examples.reading import check_in_child
from tests.examples.test_example_languages import compile_with, rows

pytestmark = pytest.mark.slow

SCALA = """
package acme

import java.time.Instant
import java.util.random.RandomGenerator

case class Id(id: Long)
case class Row(
    userId: Long, site: Option[String], price: Option[Double], tags: Seq[String],
    history: Seq[Long], eventTime: Instant)
case class Out(name: String, cost: Option[Double], total: Long, sizes: Seq[Int], second: Long)
case class Wrong(colour: String)
case class Narrow(price: Double)

object Features {
  def ids(): Iterator[Id] = Iterator(Id(0), Id(1), Id(2))
  def of(row: Row): Out = Out(
    row.site.getOrElse("none") + row.userId, row.price.map(_ * 2), row.history.sum,
    row.tags.map(_.length), row.eventTime.getEpochSecond)
  def above(row: Id, least: Long): Boolean = row.id > least
  def even(row: Id): Option[Id] = Option.when(row.id % 2 == 0)(Id(row.id * 10))
  def draw(row: Id, random: RandomGenerator): Id = Id(random.nextLong(5, 6))
  def wrong(row: Wrong): Id = Id(0)
  def narrow(row: Narrow): Id = Id(0)
  def nothing(row: Id): Unit = ()
  object Inner { def next(row: Id): Id = row.copy(row.id + 1) }
}

class Scaler(factor: Long) { def of(row: Id): Id = Id(row.id * factor) }
object Scaler { def negated(row: Id): Id = Id(-row.id) }
"""
SCALA_3 = """
def top(row: Id): Id = Id(row.id + 7)
"""
KOTLIN = """
package acme

import java.time.Instant
import java.util.Optional
import java.util.random.RandomGenerator

data class Id(val id: Long)
data class Row(
    val userId: Long, val site: String?, val price: Double?, val tags: List<String>,
    val history: LongArray, val eventTime: Instant,
)
data class Out(
    val name: String, val cost: Double?, val total: Long, val sizes: List<Int>, val second: Long,
)
data class Wrong(val colour: String)
data class Narrow(val price: Double)
data class Strict(val site: String)
internal data class Defaults(val id: Long = -1, val userId: Long = -1)

fun top(row: Id) = Id(row.id + 7)
fun Id.isOne() = id == 1L
internal fun defaults(row: Defaults) = Id(row.id + row.userId)

object Features {
    fun ids() = sequenceOf(Id(0), Id(1), Id(2))
    fun of(row: Row) = Out(
        (row.site ?: "none") + row.userId, row.price?.times(2), row.history.sum(),
        row.tags.map { it.length }, row.eventTime.epochSecond)
    fun above(row: Id, least: Long) = row.id > least
    fun even(row: Id) = Optional.of(Id(row.id * 10)).filter { row.id % 2 == 0L }
    fun draw(row: Id, random: RandomGenerator) = Id(random.nextLong(5, 6))
    fun wrong(row: Wrong) = Id(0)
    fun narrow(row: Narrow) = Id(0)
    fun strict(row: Strict) = Id(0)
    fun nothing(row: Id) {}
    object Inner { fun next(row: Id) = row.copy(id = row.id + 1) }
}

class Scaler(private val factor: Long) {
    fun of(row: Id) = Id(row.id * factor)
    companion object { fun negated(row: Id) = Id(-row.id) }
}
"""

TABLE = "pybridge.sources.parquet('rows.parquet')"
OUT = ["name", "cost", "total", "sizes", "second"]
OBJECTS = "pybridge.sources.java('acme.Features::ids')"


def on_both(steps, expected):
    return {f"read({source}.{steps}, fields=['id'])": expected for source in (TABLE, OBJECTS)}


CASES = {
    f"read({TABLE}.map('acme.Features::of'), fields={OUT})": {
        "name": ("text", ["a7", "none8", "c9"]),
        "cost": ("float64", [1.0, "nan", 3.0]),
        "total": ("int64", [3, 0, 1 << 40]),
        "sizes": ("int32", [[1, 2], [], [3]]),
        "second": ("int64", [0, 1, 2]),
    },
    **on_both("filter('acme.Features::above', [0]).map('acme.Scaler::of', [3])", rows(3, 6)),
    **on_both("map('acme.Features::even').map('acme.Scaler::negated')", rows(0, -20)),
    **on_both("map('acme.Features::draw').map('acme.Features.Inner::next')", rows(6, 6, 6)),
    f"read({TABLE}.map('acme.Features::wrong'))": '"user_id"',
    f"read({TABLE}.map('acme.Features::narrow'), fields=['id'])": "null",
    f"read({TABLE}.map('acme.Features::nothing'))": "must take a row and return a value",
    f"read({TABLE}.filter('acme.Features::gone'))": "return a boolean are: above.",
}


@pytest.fixture(autouse=True)
def _table(tmp_path):
    columns = {
        "id": [0, 1, 2],
        "user_id": [7, 8, 9],
        "site": ["a", None, "c"],
        "price": [0.5, None, 1.5],
        "tags": [["x", "yy"], [], ["zzz"]],
        "history": [[1, 2], [], [1 << 40]],
        "event_time": [datetime.fromtimestamp(n, timezone.utc) for n in range(3)],
    }
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")


@pytest.mark.parametrize(
    ("library", "compiler"),
    [("scala2", "scala.tools.nsc.Main"), ("scala3", "dotty.tools.dotc.Main")],
)
def test_scala_methods_serve_as_maps_and_filters(tmp_path, library, compiler):
    jars = sorted((support.ROOT / "build/deps" / library).glob("scala*-library*.jar"))
    (tmp_path / "Features.scala").write_text(SCALA + (SCALA_3 if library == "scala3" else ""))
    path = ":".join(map(str, jars))
    compile_with(tmp_path, library, compiler, "-classpath", path, "Features.scala")
    top = on_both("map('acme.Features$package::top')", rows(7, 8, 9)) if library == "scala3" else {}
    check_in_child(tmp_path, [tmp_path / "out", *jars], CASES | top)


def test_kotlin_methods_serve_as_maps_and_filters(tmp_path):
    (stdlib,) = (support.ROOT / "build/deps/kotlin").glob("kotlin-stdlib-*.jar")
    (tmp_path / "Features.kt").write_text(KOTLIN)
    compiler = ["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect"]
    compile_with(tmp_path, "kotlin", *compiler, "-cp", stdlib, "Features.kt")
    cases = {
        **on_both("filter('acme.FeaturesKt::isOne').map('acme.FeaturesKt::top')", rows(8)),
        **on_both("map('acme.Scaler.Companion::negated')", rows(0, -1, -2)),
        f"read({TABLE}.map('acme.FeaturesKt::defaults'), fields=['id'])": rows(7, 9, 11),
        f"read({TABLE}.map('acme.Features::strict'), fields=['id'])": "row 1",
    }
    check_in_child(tmp_path, [tmp_path / "out", stdlib], CASES | cases)
