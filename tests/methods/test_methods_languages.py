"""Rows that are case classes and data classes, built by their own compilers."""

import json

import pytest

from tests import support
from tests.examples.test_example_languages import compile_with

pytestmark = pytest.mark.slow

SCALA = """
package acme

case class User(age: Int, name: Option[String])
case class Row(
    userId: Long, score: Option[Double], history: Seq[Long], sizes: Array[Int], user: User,
    price: BigDecimal, count: BigInt
) { def this(id: Long) = this(id, None, Nil, null, null, null, null) }
case class Id(userId: Long)
case class Out(shown: String, half: Float)

object Features {
  def keep(row: Id): Boolean = row.userId != 2
  def of(row: Row): Option[Out] = Option.when(row.userId != 3) {
    val parts = Seq[Any](row.score.map(_ * 2).getOrElse("null"), row.history.sum, row.sizes.sum,
      row.user.age, row.user.name.getOrElse("null"), row.price, row.count)
    Out(parts.mkString(" "), row.userId / 2f)
  }
}
"""
KOTLIN = """
package acme

import java.math.BigDecimal
import java.util.Optional

data class User(val age: Int, val name: String? = null)
data class Row(
    val userId: Long, val score: Double?, val history: List<Long>, val sizes: IntArray,
    val user: User, val price: BigDecimal, val count: Long = 0,
)
class Id { var userId: Long = 0 }
data class Out(val shown: String, val half: Float)

object Features {
    fun keep(row: Id) = row.userId != 2L
    fun of(row: Row): Optional<Out> {
        val parts = listOf(row.score?.times(2), row.history.sum(), row.sizes.sum(), row.user.age,
            row.user.name, row.price, row.count)
        val out = Out(parts.joinToString(" "), row.userId / 2f)
        return Optional.of(out).filter { row.userId != 3L }
    }
}
"""
SCRIPT = """
    import json
    from decimal import Decimal
    import pyarrow as pa
    table = pa.table({
        "user_id": [0, 1, 2, 3], "score": [0.25, None, 0, 0], "history": [[1, 2], [], [], []],
        "sizes": [[3], [4, 5], [], []], "price": [Decimal("0.10")] * 4, "count": [6] * 4,
        "user": [{"age": 7, "name": "a"}] + [{"age": 8, "name": None}] * 3,
    })
    source = pybridge.sources.frame(table).filter("acme.Features::keep", classpath=%r)
    fields = ["user_id", "shown", "half"]
    (batch,) = pybridge.Loader(source.map("acme.Features::of"), batch_size=4, fields=fields)
    print(json.dumps([batch["user_id"].tolist(), list(batch["shown"]), batch["half"].tolist()]))
"""


def check(folder, jars):
    result = support.run_script(folder, SCRIPT % list(map(str, [folder / "out", *jars])))
    shown = ["0.5 3 3 7 a 0.10 6", "null 0 9 8 null 0.10 6"]
    assert json.loads(result.stdout) == [[0, 1], shown, [0, 0.5]]


@pytest.mark.parametrize(
    ("library", "compiler"),
    [("scala2", "scala.tools.nsc.Main"), ("scala3", "dotty.tools.dotc.Main")],
)
def test_scala_methods_get_a_tables_rows(tmp_path, library, compiler):
    jars = sorted((support.ROOT / "build/deps" / library).glob("scala*-library*.jar"))
    (tmp_path / "Features.scala").write_text(SCALA)
    path = ":".join(map(str, jars))
    compile_with(tmp_path, library, compiler, "-classpath", path, "Features.scala")
    check(tmp_path, jars)


def test_kotlin_methods_get_a_tables_rows(tmp_path):
    (stdlib,) = (support.ROOT / "build/deps/kotlin").glob("kotlin-stdlib-*.jar")
    (tmp_path / "Features.kt").write_text(KOTLIN)
    compiler = ["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-no-reflect"]
    compile_with(tmp_path, "kotlin", *compiler, "-cp", stdlib, "Features.kt")
    check(tmp_path, [stdlib])
