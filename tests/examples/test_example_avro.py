"""Avro's generic and specific records, from files that are read into one reused object."""

import json

import pytest

from pybridge._jvm import jdks
from tests import support

from .reading import check_in_child


def record(name, **fields):
    listed = [{"name": key, "type": value} for key, value in fields.items()]
    return {"type": "record", "name": name, "namespace": "acme", "fields": listed}


SCHEMA = record(
    "Event",
    id="long",
    text="string",
    never=["null", "float"],
    tokens={"type": "array", "items": "int"},
    blob="bytes",
    digest={"type": "fixed", "name": "Digest", "size": 2},
    kind={"type": "enum", "name": "Kind", "symbols": ["A", "B"]},
    user=["null", record("User", height="double")],
    counts={"type": "map", "values": "long"},
    at={"type": "long", "logicalType": "timestamp-millis"},
    price={"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
)
UNITS_DIFFER = '"x" has a timestamp-micros, after a timestamp-millis, in example 1'
UNITS_APART = 'The column "x" is timestamp-m'  # Either worker may be the second to read.
GENERATE = """
public class Generate {
  public static void main(String[] args) throws Exception {
    var schema = new org.apache.avro.Schema.Parser().parse(new java.io.File("event.avsc"));
    var compiler = new org.apache.avro.compiler.specific.SpecificCompiler(schema);
    compiler.setEnableDecimalLogicalType(true);
    compiler.compileToDestination(null, new java.io.File("."));
  }
}
"""
READERS = """
import acme.*;
import java.io.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.stream.*;
import org.apache.avro.*;
import org.apache.avro.file.*;
import org.apache.avro.generic.*;
import org.apache.avro.io.DatumReader;
import org.apache.avro.specific.*;
import org.apache.avro.util.Utf8;

class Readers {
  static Stream<Object> generic() throws IOException { return read(new GenericDatumReader<>()); }

  static Stream<Object> specific() throws IOException {
    return read(new SpecificDatumReader<>(Event.getClassSchema()));
  }

  static Stream<Object> read(DatumReader<Object> datums) throws IOException {
    File file = new File("events.avro");
    try (var out = new DataFileWriter<>(new SpecificDatumWriter<>(Event.class))) {
      out.create(Event.getClassSchema(), file);
      for (int n = 0; n < 3; n++) {
        out.append(new Event((long) n, "t" + n, null, Collections.nCopies(n, n),
            ByteBuffer.wrap(new byte[3 - n]).put(0, (byte) -1),
            new Digest(new byte[] {-2, (byte) n}),
            Kind.values()[n % 2], n == 0 ? null : new User(n / 2.0), Map.of("k", (long) n),
            java.time.Instant.ofEpochMilli(n), java.math.BigDecimal.valueOf(-25 * n, 2)));
      }
    }
    var in = new DataFileReader<>(file, datums);
    Object[] reused = {null};
    return Stream.generate(() -> {
      try { return reused[0] = in.next(reused[0]); }
      catch (IOException e) { throw new UncheckedIOException(e); }
    }).limit(3);
  }

  /** Two schemas, whose fields are in different places. */
  static List<GenericRecord> evolved() {
    Schema one = SchemaBuilder.record("R").fields()
        .requiredLong("id").requiredLong("x").endRecord();
    Schema two = SchemaBuilder.record("R").fields()
        .requiredLong("x").requiredLong("id").endRecord();
    return Stream.of(one, two, one).<GenericRecord>map(
        schema -> new GenericRecordBuilder(schema).set("id", 1L).set("x", 2L).build()).toList();
  }

  /** Two schemas, with one time in two units. */
  static List<GenericRecord> units(boolean converted, boolean listed) {
    return Stream.of(LogicalTypes.timestampMillis(), LogicalTypes.timestampMicros())
        .map(unit -> {
          Schema time = unit.addToSchema(Schema.create(Schema.Type.LONG));
          Object value = converted ? java.time.Instant.EPOCH : (Object) 1L;
          return listed ? one(Schema.createArray(time), List.of(value)) : one(time, value);
        }).toList();
  }

  /** Each of two workers sees one of those units. */
  static List<GenericRecord> apart(org.pybridge.Shard shard, boolean converted, boolean listed) {
    return shard.select(units(converted, listed));
  }

  static List<GenericRecord> alike(org.pybridge.Shard shard) {
    return shard.select(Collections.nCopies(2, units(false, false).get(0)));
  }

  static List<GenericRecord> decimals(boolean listed) {
    Schema decimal = LogicalTypes.decimal(5, 2).addToSchema(Schema.create(Schema.Type.BYTES));
    ByteBuffer digits = ByteBuffer.wrap(new byte[] {-25});
    return List.of(listed
        ? one(Schema.createArray(decimal), List.of(digits))
        : one(Schema.createMap(decimal), Map.of("k", digits)));
  }

  static List<GenericRecord> items() {
    Schema item = SchemaBuilder.record("Item").fields()
        .requiredLong("id").optionalString("name").endRecord();
    Object a = new GenericRecordBuilder(item).set("id", 1L).set("name", new Utf8("a")).build();
    Object b = new GenericRecordBuilder(item).set("id", 2L).build();
    return Stream.of(List.of(), List.of(a, b)).map(own -> one(Schema.createArray(item), own))
        .toList();
  }

  static GenericRecord one(Schema type, Object value) {
    Schema schema = SchemaBuilder.record("R").fields().name("x").type(type).noDefault().endRecord();
    return new GenericRecordBuilder(schema).set("x", value).build();
  }
}
"""


@pytest.mark.slow
def test_generic_and_specific_avro_records_become_columns(tmp_path):
    (tmp_path / "event.avsc").write_text(json.dumps(SCHEMA))
    (tmp_path / "Generate.java").write_text(GENERATE)
    (tmp_path / "Readers.java").write_text(READERS)
    java = jdks.find().home / "bin" / "java"
    support.run([java, "-cp", support.deps("avroCompiler"), "Generate.java"], cwd=tmp_path)
    generic = {
        "id": ("int64", [0, 1, 2]),
        "text": ("text", ["t0", "t1", "t2"]),
        "never": ("float32", ["nan"] * 3),
        "tokens": ("int32", [[], [1], [2, 2]]),
        "blob": ("uint8", [[255, 0, 0], [255, 0], [255]]),
        "digest": ("uint8", [[254, n] for n in range(3)]),
        "kind": ("text", ["A", "B", "A"]),
        "user.height": ("float64", ["nan", 0.5, 1]),
        "counts.k": ("int64", [0, 1, 2]),
        "at": ("int64", [0, 1, 2]),
        "price": ("float64", [0, -0.25, -0.5]),
    }
    cases = {
        "read('Readers.java::generic')": generic,
        "read('Readers.java::specific')": generic | {"at": ("int64", [0, 1000, 2000])},
        "read('Readers.java::generic', fields=['height'])": '"user.height", "counts.k"',
        "read('Readers.java::generic', fields=['counts.key', 'counts.value'])": {
            "counts.key": ("text", [["k"]] * 3),
            "counts.value": ("int64", [[0], [1], [2]]),
        },
        "read('Readers.java::items', batch_size=1)": {
            "x.id": ("int64", [[], [1, 2]]),
            "x.name": ("text", [[], ["a", None]]),
        },
        "read('Readers.java::evolved')": {"id": ("int64", [1] * 3), "x": ("int64", [2] * 3)},
        "read('Readers.java::units', False, False)": UNITS_DIFFER,
        "read('Readers.java::units', False, True)": UNITS_DIFFER,
        "read('Readers.java::units', True, False)": {"x": ("int64", [0, 0])},
        "read('Readers.java::apart', False, False, workers=2)": UNITS_APART,
        "read('Readers.java::apart', False, True, workers=2, shuffle=True)": UNITS_APART,
        "read('Readers.java::apart', False, False, workers=2, fields=['x'])": UNITS_APART,
        "read('Readers.java::apart', True, False, workers=2)": {"x": ("int64", [0, 0])},
        "read('Readers.java::alike', workers=2)": {"x": ("int64", [1, 1])},
        "read('Readers.java::decimals', True)": {"x": ("float64", [[-0.25]])},
        "read('Readers.java::decimals', True, fields={'x': Field('x', dtype='int64')})": (
            "the value -0.25, which does not fit int64"
        ),
        "read('Readers.java::decimals', False)": {"x.k": ("float64", [-0.25])},
    }
    check_in_child(tmp_path, [support.deps("avro")], cases)
