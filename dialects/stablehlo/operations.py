"""What StableHLO's ops mean on static tensors: one record an op, for rules, folding, costs and proofs."""

from eggfold.dialects.stablehlo import elementwise, indexing, layout, products
from eggfold.rules.language.registry import define

for module in (elementwise, indexing, layout, products):
    for name, meaning in module.OPERATIONS.items():
        define(name if "." in name else f"stablehlo.{name}", meaning)
