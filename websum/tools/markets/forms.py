"""SEC form types and 8-K items in plain words."""

from __future__ import annotations

import re

_FORMS = {
    "10-K": "annual report",
    "10-Q": "quarterly report",
    "8-K": "current report",
    "20-F": "foreign issuer's annual report",
    "40-F": "Canadian issuer's annual report",
    "6-K": "foreign issuer's current report",
    "11-K": "employee plan's annual report",
    "ARS": "annual report to shareholders",
    "NT 10-K": "late annual report notice",
    "NT 10-Q": "late quarterly report notice",
    "NT 20-F": "late annual report notice",
    "3": "new insider's holdings",
    "4": "insider transaction",
    "5": "insider's annual statement",
    "144": "notice of a planned insider sale",
    "SCHEDULE 13D": "stake over 5%, may seek influence",
    "SCHEDULE 13G": "passive stake over 5%",
    "13F-HR": "investment manager's holdings",
    "13F-NT": "holdings reported by another manager",
    "S-1": "registration of an offering",
    "S-3": "shelf registration",
    "S-3ASR": "automatic shelf registration",
    "S-4": "registration for a merger or exchange",
    "S-8": "employee stock plan registration",
    "S-11": "real estate company's registration",
    "F-1": "foreign issuer's registration of an offering",
    "F-3": "foreign issuer's shelf registration",
    "F-4": "foreign issuer's registration for a merger or exchange",
    **dict.fromkeys(("424B1", "424B2", "424B3", "424B4", "424B5", "424B7", "424B8"), "offering prospectus"),
    "FWP": "offering material",
    "EFFECT": "registration took effect",
    "POS AM": "amendment to an effective registration",
    "RW": "registration withdrawn",
    "D": "private offering notice",
    "425": "merger communication",
    "DEF 14A": "proxy statement",
    "PRE 14A": "preliminary proxy statement",
    "DEFA14A": "additional proxy material",
    "DEFM14A": "merger proxy statement",
    "PREM14A": "preliminary merger proxy statement",
    "DEFC14A": "contested proxy statement",
    "DFAN14A": "non-management proxy material",
    "PX14A6G": "shareholder's exempt solicitation",
    "DEF 14C": "information statement",
    "SC TO-T": "tender offer by a third party",
    "SC TO-I": "tender offer by the issuer",
    "SC 14D9": "response to a tender offer",
    "SC 13E3": "going-private transaction",
    "8-A12B": "registration for an exchange listing",
    "10-12B": "registration for a listing, often a spin-off",
    "25": "delisting notice",
    "25-NSE": "delisting notice by the exchange",
    "15-12G": "deregistration",
    "CORRESP": "letter to the SEC",
    "UPLOAD": "letter from the SEC",
    "SD": "specialized disclosure",
    "N-CSR": "fund's shareholder report",
    "N-PX": "proxy voting record",
    "NPORT-P": "fund's portfolio holdings",
}
_ITEMS = {
    "1.01": "material agreement",
    "1.02": "material agreement ended",
    "1.03": "bankruptcy or receivership",
    "1.04": "mine safety",
    "1.05": "material cybersecurity incident",
    "2.01": "acquisition or disposal completed",
    "2.02": "results of operations",
    "2.03": "new financial obligation",
    "2.04": "obligation accelerated or increased",
    "2.05": "exit or disposal costs",
    "2.06": "material impairment",
    "3.01": "delisting notice, listing rule failed or listing moved",
    "3.02": "unregistered sale of equity",
    "3.03": "holders' rights modified",
    "4.01": "auditor changed",
    "4.02": "past financial statements not to be relied on",
    "5.01": "change in control",
    "5.02": "director or officer change, or their pay",
    "5.03": "charter, bylaws or fiscal year changed",
    "5.04": "benefit plan trading suspended",
    "5.05": "code of ethics amended or waived",
    "5.06": "shell company status changed",
    "5.07": "shareholder vote",
    "5.08": "shareholder director nominations",
    "6.01": "asset-backed securities material",
    "6.02": "servicer or trustee changed",
    "6.03": "credit enhancement changed",
    "6.04": "required distribution missed",
    "6.05": "Securities Act update",
    "6.06": "static pool",
    "6.10": "asset-backed issuer's alternative filing",
    "7.01": "Regulation FD disclosure",
    "8.01": "other events",
    "9.01": "exhibits",
}
# Large companies file these by the dozen, and banks by the thousand.
_ROUTINE = frozenset({"3", "4", "5", "144", "SCHEDULE 13G", "424B2", "FWP"})


def _squeezed(form: str) -> str:
    return re.sub(r"[^A-Z0-9/]", "", form.upper())


# EDGAR has two names for each of these schedules, and recent filings use the long one.
_RENAMED = {"SCHEDULE 13D": "SC 13D", "SCHEDULE 13G": "SC 13G"}
_SPELLINGS = (
    {_squeezed(form): form for form in _FORMS}
    | {_squeezed(old): form for form, old in _RENAMED.items()}
    | {"13D": "SCHEDULE 13D", "13G": "SCHEDULE 13G", "13F": "13F-HR"}
)


def base_form(form: str) -> str:
    """EDGAR's name for a form as typed or filed, such as 8-K for `8k` and `8-K/A`."""
    plain = " ".join(form.upper().split()).removeprefix("FORM ").removesuffix("/A")
    return _SPELLINGS.get(_squeezed(plain), plain)


def parse_forms(typed: list[str]) -> list[str]:
    """Names hold spaces (DEF 14A), so a space separates only forms that are each known."""
    forms = []
    for piece in (piece for item in typed for piece in re.split("[,;]", item) if piece.strip()):
        one_name = is_known(piece) or not all(map(is_known, piece.split()))
        for word in [piece] if one_name else piece.split():
            form = base_form(word) + ("/A" if word.strip().upper().endswith("/A") else "")
            if not re.fullmatch(r"[A-Z0-9][A-Z0-9 ./-]{0,19}", form):
                raise ValueError(f"expected a form type such as 8-K or DEF 14A, not {word[:30]!r}")
            forms.append(form)
    return list(dict.fromkeys(forms))


def is_known(form: str) -> bool:
    return base_form(form) in _FORMS


def is_routine(form: str) -> bool:
    return base_form(form) in _ROUTINE


def is_among(form: str, wanted: list[str]) -> bool:
    """A form that is asked for brings its amendments, and 424B every prospectus."""
    base = base_form(form)
    names = (base, f"{base}/A" if form.endswith("/A") else "", "424B" if base.startswith("424B") else "")
    return any(name in wanted for name in names)


def search_names(wanted: list[str]) -> list[str]:
    """Full-text search filters by base form, under whichever name it was filed."""
    names = [form for form in _FORMS if is_among(form, wanted)] + [base_form(form) for form in wanted if form != "424B"]
    return list(dict.fromkeys(names + [_RENAMED[name] for name in names if name in _RENAMED]))


def form_meaning(form: str) -> str:
    meaning = _FORMS.get(base_form(form), "")
    return f"amended {meaning}" if meaning and form.endswith("/A") else meaning


def item_meaning(item: str) -> str:
    return _ITEMS.get(item, "")
