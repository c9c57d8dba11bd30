"""Each file in untouched/ tempts a wrong rewrite where the interpreter cannot follow. It must come back as it is."""

import pytest
from support import ROOT, ops_named, read

import eggfold
from eggfold.ir.io.text import print_module


@pytest.mark.parametrize("path", sorted((ROOT / "tests/untouched").glob("*.mlir")), ids=lambda path: path.stem)
def test_it_comes_back_as_it_is(path):
    text = path.read_text()
    foreign = "// foreign" in text
    result = eggfold.optimize(text, allow_unregistered_dialect=True, foreign=foreign)
    assert result.text == print_module(read(text, allow_unregistered=True, foreign=foreign).module)


def test_an_affine_index_is_not_replaced_by_an_equal_loop_result():
    text = """func.func @f(%m: memref<?xf32>, %x: f32) {
      %c0 = arith.constant 0 : index
      affine.for %k = 0 to 8 {
        %r = affine.for %j = 0 to 2 iter_args(%a = %c0) -> index {
          %s = affine.apply affine_map<(d) -> (d * 3)>(%k)
          affine.store %x, %m[%j] : memref<?xf32>
          affine.yield %s : index
        }
        %t = affine.apply affine_map<(d) -> (d * 3)>(%k)
        affine.store %x, %m[%t] : memref<?xf32>
      }
      return
    }"""
    assert ops_named(eggfold.optimize(text).text, "affine.store")[1].operands[2].op.name == "affine.apply"
