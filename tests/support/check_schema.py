"""Usage: check_schema.py REPORT...  Fails on a key that the schema lacks, too."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

schema = json.loads((Path(__file__).parents[2] / "docs" / "report.schema.json").read_text())
Draft202012Validator.check_schema(schema)
place = schema["$defs"]["place"]["properties"]
for part in (schema, *schema["$defs"].values()):
    if part.get("type") == "object":
        inherited = place if part.pop("$ref", None) else {}
        part["properties"] = {**inherited, **part.get("properties", {})}
        part["additionalProperties"] = False
for name in sys.argv[1:]:
    Draft202012Validator(schema).validate(json.loads(Path(name).read_text()))
