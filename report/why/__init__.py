"""Why a value became what it did, and why a rule did nothing."""
