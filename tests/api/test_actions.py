"""Every action has an endpoint, or a reason why not. An action is a function that takes `by=`."""

import ast
import re
from functools import cache

from tests.sites import ROOT

APPS = ("readerstudy", "cases", "scoring", "studies", "analysis")
WITHOUT = {
    "It is signed, which only a person does.": "lock_study unlock_study unblind_study "
    "sign_override sign_agreement sign_reads",
    "It is a reader's, and no token reads.": "start_sitting submit_read amend_read reopen_read "
    "flag_case answer_query",
    "It concerns a credential, which no token may touch.": "change_password change_email "
    "end_sessions switch_on switch_off renew_recovery_codes name_colleagues vouch make_token "
    "revoke_token confirm_identity",
    "It takes any path on the server, so it is the console's.": "start_import "
    "start_or_resume add_path register make_backup restore_backup",
    "It is a step of other actions.": "create_study start_job add_grant found_scope "
    "start_run record_masking",
}
EXCUSED = {name for names in WITHOUT.values() for name in names.split()}


@cache
def trees():
    paths = (path for app in APPS for path in (ROOT / app).rglob("*.py"))
    return {str(path.relative_to(ROOT)): ast.parse(path.read_text()) for path in paths}


def actions():
    return {
        node.name
        for tree in trees().values()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
        if not node.args.args and "by" in (argument.arg for argument in node.args.kwonlyargs)
    }


def called_by_endpoints():
    """Two modules of views hold functions that pages and endpoints share."""
    where = r"(/api/|/api\.py$|^cases/views/uploads\.py$|^analysis/clinical/views\.py$)"
    return {
        node.id if isinstance(node, ast.Name) else node.attr
        for path, tree in trees().items()
        if re.search(where, path)
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.Attribute)
    }


def test_each_action_has_an_endpoint_or_a_stated_reason():
    assert sorted(actions() - called_by_endpoints()) == sorted(EXCUSED)
