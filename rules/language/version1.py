"""Rule files of format 1 may use names that the built-in rules have since changed or dropped."""

RENAMED = {"Held": "KeptGlobal", "Worse": "Refined", "Offers": "PassesGlobal", "Keeps": "StoresResult"}
# Nothing fills these, so a rule that reads one loads and never matches.
RETIRED = """
(relation Unmoved (Value Value))
"""
