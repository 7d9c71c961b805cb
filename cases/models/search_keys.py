"""The expressions by which the link table is indexed for search and order."""

from django.db.models import F, Func, Index, TextField

# PostgreSQL refuses a row whose index entry is too long.
KEY_LENGTH = 200

# Plain SQL that both databases speak. SQLite uses no index for an expression with parameters.
_COLUMN = "%(expressions)s"
_LAST_PART = f"length(rtrim({_COLUMN}, replace({_COLUMN}, '/', ''))) + 1"


def _key(column: str, start: str = "1") -> Func:
    template = f"lower(substr({_COLUMN}, {start}, {KEY_LENGTH}))"
    return Func(F(column), template=template, output_field=TextField())


SEARCH_KEYS = {
    "patient_key": _key("patient"),
    "exam_key": _key("exam"),
    "file_key": _key("name", _LAST_PART),
}
# The order of an import's report.
NAME_KEY = _key("name")
SEARCH_INDEXES = [Index(key, name=f"link_{name}") for name, key in SEARCH_KEYS.items()]
