"""The aims that a point can have, as people choose them."""

from cases.models import ClinicalRead

Role = ClinicalRead.Role

AIMS = {
    "superior_specificity": "Superior specificity, non-inferior sensitivity",
    "noninferior": "Non-inferior on both",
    "superior": "Superior on both",
    "sensitivity": "A target sensitivity",
    "specificity": "A target specificity",
    "rule_out_npv": "Rule out at a target NPV",
    "rule_out_sensitivity": "Rule out at a target sensitivity",
}
FIXED, FIXED_RULE_OUT = "fixed", "rule_out_fixed"
# As in McKinney et al., Nature 577 (2020).
DEFAULT_AIMS: dict[str, str] = {
    Role.FIRST: "superior_specificity",
    Role.SECOND: "noninferior",
    Role.CONSENSUS: "noninferior",
    Role.US: "superior",
}
DEFAULT_MARGIN = 0.05
# What a rule-out point is used for, as the others are for a `ClinicalRead.Role`.
TRIAGE = "triage"
MAX_BASIS = 500
