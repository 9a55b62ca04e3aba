package org.pybridge;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.ArchRule;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.pybridge.internal.engine.Engine;
import org.pybridge.internal.memory.WrongWay;
import org.pybridge.internal.wire.WrongWayBack;

/** The packages' order, as CONTRIBUTING.md gives it. */
final class ArchitectureTest {
  private static final String INTERNAL = "org.pybridge.internal";

  /** The public types and their accessor refer to each other, and so are one layer. */
  private static final String PUBLIC = "public";

  /** Each may use only those before it. */
  private static final List<String> LAYERS =
      List.of(
          "memory",
          PUBLIC,
          "foreign",
          "place",
          "column",
          "dataset",
          "packing",
          "pipeline",
          "values",
          "objects",
          "methods",
          "sources",
          "manifest",
          "jdbc",
          "launch",
          "wire",
          "engine",
          "python");

  /** A public type may be a thin face over one later package. */
  private static final Map<Class<?>, String> FACES =
      Map.of(Tensor.class, "foreign", JdbcSource.class, "jdbc");

  /** Where threads and ownership meet, single classes must not form a cycle either. */
  private static final Set<String> ACYCLIC_LAYERS = Set.of("memory", "wire", "engine", "python");

  private static final Set<String> ACYCLIC_TYPES = Set.of("Region", "Tensor", "Ragged", "Batch");

  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("org.pybridge");

  private static final JavaClasses BROKEN =
      new ClassFileImporter().importClasses(WrongWay.class, WrongWayBack.class, Engine.class);

  @Test
  void aPackageUsesOnlyThoseBeforeIt() {
    var rule = layeredArchitecture().consideringOnlyDependenciesInLayers().withOptionalLayers(true);
    for (String layer : LAYERS) {
      rule = rule.layer(layer).definedBy(inLayer(layer));
    }
    for (int i = 0; i < LAYERS.size(); i++) {
      rule =
          rule.whereLayer(LAYERS.get(i))
              .mayOnlyBeAccessedByLayers(LAYERS.subList(i, LAYERS.size()).toArray(String[]::new));
    }
    for (var face : FACES.entrySet()) {
      rule = rule.ignoreDependency(belongToAnyOf(face.getKey()), inLayer(face.getValue()));
    }
    checkAndBreak(rule.ensureAllClassesAreContainedInArchitecture(), "WrongWay.engine");
  }

  @Test
  void packagesFormNoCycle() {
    var rule =
        slices()
            .assignedFrom(slicing("layers", ArchitectureTest::layerOf))
            .should()
            .beFreeOfCycles();
    for (var face : FACES.entrySet()) {
      rule = rule.ignoreDependency(belongToAnyOf(face.getKey()), inLayer(face.getValue()));
    }
    checkAndBreak(rule, "Cycle detected");
  }

  @Test
  void theCoreClassesFormNoCycle() {
    Function<JavaClass, String> core =
        type -> {
          String outermost = type.getName().replaceAll("\\$.*", "");
          boolean included =
              ACYCLIC_LAYERS.contains(layerOf(type))
                  || ACYCLIC_TYPES.contains(outermost.replace("org.pybridge.", ""));
          return included ? outermost : "";
        };
    checkAndBreak(
        slices().assignedFrom(slicing("core classes", core)).should().beFreeOfCycles(),
        "Cycle detected");
  }

  @Test
  void theEngineKnowsNeitherJavaCppNorJdbc() {
    noClasses()
        .that(inLayer("engine"))
        .should()
        .dependOnClassesThat(inLayer("foreign").or(inLayer("jdbc")))
        .check(MAIN);
  }

  /** Checks that the product passes the rule, and that classes made to break it do not. */
  private static void checkAndBreak(ArchRule rule, String complaint) {
    rule.check(MAIN);
    String report = assertThrows(AssertionError.class, () -> rule.check(BROKEN)).getMessage();
    assertTrue(report.contains(complaint), report);
  }

  private static DescribedPredicate<JavaClass> inLayer(String layer) {
    return describe("are in " + layer, type -> layerOf(type).equals(layer));
  }

  /** Empty for a class from outside pybridge. */
  private static String layerOf(JavaClass type) {
    String name = type.getPackageName();
    if (name.equals("org.pybridge") || name.equals(INTERNAL)) {
      return PUBLIC;
    }
    return name.startsWith(INTERNAL + ".") ? name.substring(name.lastIndexOf('.') + 1) : "";
  }

  /** Groups classes by a name, and leaves out those whose name is empty. */
  private static SliceAssignment slicing(String description, Function<JavaClass, String> naming) {
    return new SliceAssignment() {
      @Override
      public SliceIdentifier getIdentifierOf(JavaClass type) {
        String name = naming.apply(type);
        return name.isEmpty() ? SliceIdentifier.ignore() : SliceIdentifier.of(name);
      }

      @Override
      public String getDescription() {
        return description;
      }
    };
  }
}
