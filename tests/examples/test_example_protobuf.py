"""Protobuf's messages: generated, dynamic and lite."""

from pathlib import Path

import pytest
import torch

from tests import support

from .reading import check_in_child

PROTOC = Path(torch.__file__).parent / "bin" / "protoc"
KNOWN = {
    "timestamp": "message Timestamp { int64 seconds = 1; int32 nanos = 2; }",
    "duration": "message Duration { int64 seconds = 1; int32 nanos = 2; }",
    "wrappers": "message UInt32Value { uint32 value = 1; }",
}
EVENTS = """
syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
option java_package = "acme";
option java_multiple_files = true;

enum Kind { VIEW = 0; BUY = 1; }
message Item { fixed32 item_id = 1; optional string label = 2; }
message Event {
  uint32 user_id = 1;
  uint64 big = 2;
  sint32 delta = 3;
  optional float score = 4;
  Kind kind = 5;
  oneof from { string site = 6; double weight = 7; }
  Item top = 8;
  repeated Item items = 9;
  repeated uint32 codes = 10;
  map<string, fixed32> counts = 11;
  google.protobuf.Timestamp seen_at = 12;
  google.protobuf.Duration took = 13;
  google.protobuf.UInt32Value wrapped = 14;
  bytes blob = 15;
  repeated string tags = 16;
  optional uint32 age = 17;
}
"""
LITE = """
syntax = "proto3";
option java_package = "acme";
option java_multiple_files = true;
message Small { uint32 user_id = 1; optional float score = 2; repeated string tags = 3;
                map<string, int32> counts = 4; }
"""
READERS = """
import acme.*;
import com.google.protobuf.*;
import java.util.*;

class Readers {
  static final int LARGE = (int) 4_000_000_000L;

  static List<Object> read(String kind, long big) throws Exception {
    Event full = Event.newBuilder()
        .setUserId(LARGE).setBig(big).setDelta(-1).setScore(0).setKind(Kind.BUY).setSite("")
        .setTop(Item.newBuilder().setItemId(LARGE))
        .addItems(Item.newBuilder().setItemId(1).setLabel("a"))
        .addItems(Item.newBuilder().setItemId(LARGE))
        .addCodes(LARGE).putCounts("z", LARGE).putCounts("a", 1)
        .setSeenAt(Timestamp.newBuilder().setSeconds(-1).setNanos(1999))
        .setTook(Duration.newBuilder().setSeconds(-1).setNanos(-1000))
        .setWrapped(UInt32Value.of(LARGE)).setBlob(ByteString.copyFrom(new byte[] {-1}))
        .addTags("t").setAge(LARGE).build();
    List<Object> all = new ArrayList<>();
    for (Event one : List.of(Event.getDefaultInstance(), full)) {
      all.add(switch (kind) {
        case "generated" -> one;
        case "builder" -> one.toBuilder();
        default -> DynamicMessage.parseFrom(Event.getDescriptor(), one.toByteString());
      });
    }
    return all;
  }

  static List<Small> lite(int id) {
    return List.of(Small.getDefaultInstance(),
        Small.newBuilder().setUserId(id).setScore(0).addTags("t").putCounts("k", 2).build());
  }
}
"""
LARGE = 4_000_000_000
COLUMNS = {
    "user_id": ("int64", [0, LARGE]),
    "big": ("int64", [0, 2**63 - 1]),
    "delta": ("int32", [0, -1]),
    "score": ("float32", [7, 0]),
    "kind": ("text", ["VIEW", "BUY"]),
    "site": ("text", [None, ""]),
    "weight": ("float64", [7, 7]),
    "top.item_id": ("int64", [7, LARGE]),
    "top.label": ("text", [None, None]),
    "items.item_id": ("int64", [[], [1, LARGE]]),
    "items.label": ("text", [[], ["a", None]]),
    "codes": ("int64", [[], [LARGE]]),
    "counts.key": ("text", [[], ["z", "a"]]),
    "counts.value": ("int64", [[], [LARGE, 1]]),
    "seen_at": ("int64", [7, -999_999]),
    "took": ("int64", [7, -1_000_001]),
    "wrapped": ("int64", [7, LARGE]),
    "blob": ("uint8", [[], [255]]),
    "tags": ("text", [[], ["t"]]),
    "age": ("int64", [7, LARGE]),
}


def filled(columns):
    """A case's fields, with 7 for each null among numbers."""
    fills = {name: None if dtype == "text" else 7 for name, (dtype, _) in columns.items()}
    return f"fields={{name: Field(name, fill=fill) for name, fill in {fills!r}.items()}}"


def cases_of(kind):
    start = f"read('Readers.java::read', {kind!r}"
    parts = {"counts.a": ("int64", [7, 1]), "seen_at.seconds": ("int64", [7, -1])}
    return {
        f"{start}, {2**63 - 1}, {filled(COLUMNS)})": COLUMNS,
        f"{start}, 0, {filled(parts)})": parts,
        f"{start}, 0)": '"top.item_id" has a null in example 0',
        f"{start}, 0, fields=['age'])": '"age" has a null in example 0',
        f"{start}, 0, fields=['none'])": ", ".join(f'"{name}"' for name in COLUMNS),
        f"{start}, -1, fields=['big'])": f"{2**64 - 1}, which does not fit int64, in example 1",
        f"{start}, -1, fields={{'x': Field('big', dtype='float64')}})": {
            "x": ("float64", [0, 2.0**64])
        },
    }


@pytest.mark.skipif(not PROTOC.exists(), reason="this build of torch carries no protoc")
@pytest.mark.slow
def test_generated_dynamic_and_lite_protobuf_messages_become_columns(tmp_path):
    (tmp_path / "google/protobuf").mkdir(parents=True)
    for name, message in KNOWN.items():
        options = 'option java_package = "com.google.protobuf"; option java_multiple_files = true;'
        options += f'option java_outer_classname = "{name.title()}Proto";'
        text = f'syntax = "proto3"; package google.protobuf; {options} {message}'
        (tmp_path / f"google/protobuf/{name}.proto").write_text(text)
    (tmp_path / "events.proto").write_text(EVENTS)
    (tmp_path / "lite.proto").write_text(LITE)
    (tmp_path / "Readers.java").write_text(READERS)
    support.run([PROTOC, "--java_out=.", "events.proto"], cwd=tmp_path)
    support.run([PROTOC, "--java_out=lite:.", "lite.proto"], cwd=tmp_path)
    properties = {
        "userId": ("int64", [0, LARGE]),
        "top.itemId": ("int64", [7, LARGE]),
        "codesList": ("int64", [[], [LARGE]]),
        "itemsCount": ("int32", [0, 2]),
        "seenAt.nanos": ("int32", [7, 1999]),
    }
    cases = cases_of("generated") | cases_of("builder") | cases_of("dynamic")
    cases |= {
        f"read('Readers.java::read', 'generated', 0, {filled(properties)})": properties,
        "read('Readers.java::lite', 5)": {
            "user_id": ("int32", [0, 5]),
            "score": ("float32", ["nan", 0]),
            "tags": ("text", [[], ["t"]]),
            "counts.key": ("text", [[], ["k"]]),
            "counts.value": ("int32", [[], [2]]),
        },
        "read('Readers.java::lite', -1)": '"user_id" has the value -1, which may be a large unsig',
    }
    check_in_child(tmp_path, [support.deps("protobuf")], cases)


OLDER = """
syntax = "proto2";
option java_package = "acme";
option java_multiple_files = true;
message Older {
  required uint32 id = 1;
  optional sint32 level = 2 [default = 5];
  optional string name = 3 [default = "none"];
  optional group Place = 4 { optional fixed32 zip = 5; }
  repeated group Step = 6 { required int64 at = 7; }
  optional int32 foobar = 8;
  optional int32 foo_bar = 9;
}
"""
OLDER_READERS = """
import acme.*;
import com.google.protobuf.*;
import java.util.*;

class Readers {
  static List<Message> read(boolean dynamic) {
    Older full = Older.newBuilder().setId(-1).setLevel(-5).setName("").setFoobar(1).setFooBar(2)
        .setPlace(Older.Place.newBuilder().setZip(-1)).addStep(Older.Step.newBuilder().setAt(3))
        .build();
    return List.of(Older.newBuilder().buildPartial(), full).stream()
        .<Message>map(one -> dynamic ? DynamicMessage.newBuilder(one).buildPartial() : one)
        .toList();
  }
}
"""
# Its own descriptor.proto is the one generated class that the library brings.
OLDEST_READERS = """
import com.google.protobuf.*;
import com.google.protobuf.DescriptorProtos.UninterpretedOption;
import java.util.*;

class Readers {
  static List<Message> read(boolean dynamic) {
    UninterpretedOption full =
        UninterpretedOption.newBuilder().setPositiveIntValue(-1).setNegativeIntValue(-2).build();
    return List.of(UninterpretedOption.getDefaultInstance(), full).stream()
        .<Message>map(one -> dynamic ? DynamicMessage.newBuilder(one).build() : one).toList();
  }
}
"""


@pytest.mark.skipif(not PROTOC.exists(), reason="this build of torch carries no protoc")
@pytest.mark.slow
def test_proto2_required_fields_defaults_and_groups_become_columns(tmp_path):
    (tmp_path / "second.proto").write_text(OLDER)
    (tmp_path / "Readers.java").write_text(OLDER_READERS)
    support.run([PROTOC, "--java_out=.", "second.proto"], cwd=tmp_path)
    columns = {
        "id": ("int64", [7, 2**32 - 1]),
        "level": ("int32", [7, -5]),
        "name": ("text", [None, ""]),
        "place.zip": ("int64", [7, 2**32 - 1]),
        "step.at": ("int64", [[], [3]]),
        "foobar": ("int32", [7, 1]),
        "foo_bar": ("int32", [7, 2]),
    }
    cases = {
        f"read('Readers.java::read', {own}, {filled(columns)})": columns for own in (False, True)
    }
    cases["read('Readers.java::read', False, fields=['fooBar'])"] = {"fooBar": ("int32", [0, 2])}
    check_in_child(tmp_path, [support.deps("protobuf")], cases)


@pytest.mark.slow
def test_messages_of_hadoop_2s_protobuf_library_become_columns(tmp_path):
    (tmp_path / "Readers.java").write_text(OLDEST_READERS)
    columns = {"negative_int_value": ("int64", [7, -2]), "name.name_part": ("text", [[], []])}
    cases = {}
    for start in ("read('Readers.java::read', False", "read('Readers.java::read', True"):
        cases[f"{start}, {filled(columns)})"] = columns
        cases[f"{start}, fields={{'x': Field('positive_int_value', fill=0)}})"] = f"{2**64 - 1}, wh"
    check_in_child(tmp_path, [support.deps("oldProtobuf")], cases)
