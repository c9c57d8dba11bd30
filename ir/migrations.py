"""Keys that users' stored dialect tables may have, turned into today's."""

from typing import Any

# A key of the `function` role -> the key of `[[attributes]]` that says the same.
ROLE_KEYS = {"copied_arguments": "copies", "fixed_by": "fixes_signature", "promises": "summaries"}


def migrated(table: dict[str, Any]) -> dict[str, Any]:
    """The table with its old keys moved to today's. What is malformed stays as it is, for validation to report."""
    roles, sections = table.get("function"), table.get("attributes", [])
    if not (isinstance(roles, dict) and isinstance(sections, list)):
        return table
    moved, kept = [], dict(roles)
    for op, role in roles.items():
        if isinstance(role, dict) and (keys := ROLE_KEYS.keys() & role.keys()):
            moved.append({"on": [op], **{ROLE_KEYS[key]: role[key] for key in keys}})
            kept[op] = {key: value for key, value in role.items() if key not in keys}
    return table | {"function": kept, "attributes": [*moved, *sections]}
