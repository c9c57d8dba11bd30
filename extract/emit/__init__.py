"""The edits that carry a choice out."""
