"""The words by which a decision record says whether it is in force."""

import pytest

from wadachi.records.adr.layout import Layout
from wadachi.records.adr.status import read_outcome

BADGE = "![Status](https://img.shields.io/badge/status-{}-red)"


def outcome(head, folder=""):
    return read_outcome(
        Layout(f"{head}\n\n## Context\n\nSlow.\n\n## Decision\n\nCache."), {}, folder
    )


def section(words):
    return outcome(f"# A\n\n## Status\n\n{words}")


def ties(found):
    return {f"{tie.rel} {tie.other.number}" for tie in found.ties}


@pytest.mark.parametrize(
    ("status", "ways"),
    [
        (
            "active",
            [
                *(
                    "Aceito",
                    "Akzeptiert",
                    "Acceptée",
                    "Aceptada",
                    "Принято",
                    "承認済み",
                    "已接受",
                    "승인됨",
                ),
                "**Accepted** 2023-05-11",
                "Accepted (March 2023)",
                "Proposed → Accepted",
                ":white_check_mark: Accepted",
                "Accepted. Replaces ADR-1 (rejected).",
                "Accepted\n\nSupersedes:\n- ADR-1 (deprecated)\n- ADR-2 - Superseded",
                "Accepted\n\nProposed by: Ann",
                "Accepted\n\nSuperseded by: N/A",
                "Accepted\n\nRejected: Redis, which is too heavy",
                "Accepted. It may be superseded by ADR-9 one day.",
                "Accepted\n\n[//]: # (One of: Proposed, Withdrawn, Replaced)",
                "Proposed | **Accepted** | Rejected",
                "- [ ] Proposed\n- [x] Accepted\n- [ ] Superseded",
                "| Date | Status |\n|-|-|\n| 2024-01-01 | Rejected |\n| 2024-02-01 | Accepted |",
                "Akzeptiert\n\nErsetzt ADR-1",
                BADGE.format("accepted"),
            ],
        ),
        (
            "rejected",
            [
                "Reverted by [thread 12](https://example.test/t/12).\n\nZip is gone.",
                "Withdrawn, see [ADR-2](0002-b.md)",
                "Accepted, later reverted.",
                "Accepted\n\n**Update (2023-04-01):** this was rolled back.",
                "Accepted\n\nThis decision was reversed in 2024.",
                "Accepted\n\nWithdrawn on 2024-05-01",
                "~~Accepted~~ Abandoned",
                *(
                    "Not accepted",
                    "Abgelehnt",
                    "Rejeté",
                    "Rechazado",
                    "Отклонено",
                    "却下",
                    "已拒绝",
                ),
                f"[{BADGE.format('Rejected')}](README.md)",
                '<img src="https://badgen.net/badge/ADR/rejected/red" alt="status">',
            ],
        ),
        ("deprecated", ["Obsolete", "Veraltet", "Accepted (2020), deprecated (2022)", "非推奨"]),
        (
            "proposed",
            ["Under review", "Pending", "Proposed\n\nApproved by: nobody yet", "承認待ち"],
        ),
        ("superseded", ["Ersetzt", "Remplacée", "This ADR has been superseded.", "置き換え済み"]),
        ("Hyväksytty", ["Hyväksytty"]),
        ("On hold", ["On hold\n\nAccepted on 2020-01-01", "**On hold**\n\nImplemented by: Ann"]),
        (
            "unread",
            [
                "The board will look at this again once the audit is over.\n\nZip it.",
                "Proposed | Accepted | Deprecated",
                "{status}",
                "![status](status.svg)",
            ],
        ),
    ],
)
def test_statuses(status, ways):
    assert {words: section(words).status for words in ways} == dict.fromkeys(ways, status)


@pytest.mark.parametrize(
    "words",
    [
        "Substituído por [ADR-0002](0002-b.md)",
        "Ersetzt durch ADR-2",
        "Durch ADR-2 ersetzt",
        "Remplacé par l'ADR 2",
        "Reemplazada por ADR-002",
        "Sostituito da ADR-2",
        "Заменено на ADR-2",
        "ADR-0002 により置き換え",
        "已被 ADR-2 取代",
        "ADR-2로 대체됨",
        "Deprecated in favour of ADR-2",
        "Superseded by ADR-2, which only builds on ADR-1",
        "Superseded by ADR-2 for performance reasons",
        "Superseded by [ADR-2: Parts only](0002-b.md)",
        "Superseded by:\n\n- ADR-2",
        "Superseded\n\nSee ADR-2.",
        "Accepted\n\nMerged into ADR-2",
        BADGE.format("superseded%20by%20ADR--2"),
    ],
)
def test_successors(words):
    assert (section(words).status, ties(section(words))) == ("superseded", {"superseded_by 2"})


@pytest.mark.parametrize(
    "head",
    [
        "# A\n\n## Status\n\nAccepted\n\nSupersedes:\n\n- [ADR 1. X](0001-x.md)\n- ADR 2: Y",
        "# A\n\n## Status\n\nAccepted\n\n**Supersedes**\n\n1. ADR-1\n2. ADR-2\n\nSee ADR-3.",
        "# A\n\n## Status\n\nAccepted\n\n### Supersedes\n\n* ADR-1\n* ADR-2",
        "# A\n\n## Status\n\nAccepted. This ADR supersedes the following:\n- ADR-1\n- ADR-2",
        "# A\n\n- Status: accepted\n- Supersedes:\n  - ADR-1\n  - ADR-2\n- See: ADR-3",
        "# A\n\n| | |\n|-|-|\n| Status | Accepted |\n| Supersedes | ADR-1, ADR-2 |",
        "# A\n\n## Supersedes\n\n- ADR-1\n- ADR-2",
        "# A\n\n**Statut :** Accepté\n**Remplace :** ADR-1 et ADR-2",
        "# A\n\n## Notes\n\nIt is faster. This ADR supersedes the decision in ADR-1 and ADR-2.",
    ],
)
def test_lists_of_what_is_superseded(head):
    assert (outcome(head).status, ties(outcome(head))) == (
        "active",
        {"supersedes 1", "supersedes 2"},
    )


@pytest.mark.parametrize(
    ("words", "rel"),
    [
        ("Supersedes the label section of [ADR 1](0001-a.md); the rest of it stands.", "refines"),
        ("Supersedes the retry policy in ADR-1", "refines"),
        ("Supersedes ADR-1's retry policy", "refines"),
        ("Supersedes ADR-1 for the billing service", "refines"),
        ("Supersedes ADR-1 (section 3 only)", "refines"),
        ("Supersedes ADR-1 for mobile clients only", "refines"),
        ("Supersedes ADR-1. Its other rules still apply.", "refines"),
        ("Supersedes (partially): ADR-1", "refines"),
        ("Supersedes:\n- The storage parts of ADR-1", "refines"),
        ("Substitui parcialmente o ADR-1", "refines"),
        ("Superseded in part by ADR-1", "refined_by"),
        ("Superseded by ADR-1 (partially)", "refined_by"),
        ("Section 2 is superseded by ADR-1", "refined_by"),
        ("Teilweise ersetzt durch ADR-1", "refined_by"),
    ],
)
def test_partial_supersession_retires_nothing(words, rel):
    found = section(f"Accepted\n\n{words}")
    assert (found.status, ties(found)) == ("active", {f"{rel} 1"})


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("# A\n\n**Status** Rejected", "rejected"),
        ("# A\n\n## Status Rejected", "rejected"),
        ("# A\n\n* Statut\xa0: rejeté", "rejected"),
        ("# A\n\n**Date:** 2020-01-01 **Status:** Rejected", "rejected"),
        ("# A\n\n| Status | Author |\n|-|-|\n| Rejected | Ann |", "rejected"),
        ("# A\n\n## Status: Accepted\n\nSuperseded by ADR-2", "superseded"),
        ("# A\n\nReplaced the queue used by [the worker](worker.md).", "active"),
        ("# A\n\n**Status**\n\nRejected", "rejected"),
        ("# A\n\nStatus:\nRejected", "rejected"),
        ("# A\n\n📌 Status - Rejected", "rejected"),
        ("# A\n\n**状态**：已拒绝", "rejected"),
        ("# A\n\n```\nDate: 2024-01-01\nStatus: Rejected\n```", "rejected"),
        ("# A\n\n<table><tr><td>Status</td>\n<td>Rejected</td></tr></table>", "rejected"),
        ("# A\n\n## Metadata\n\n| Key | Value |\n|-|-|\n| **Status** | Rejected |", "rejected"),
        ("# A\n\n## Sign-off\n\n**Status**: Rejected", "rejected"),
        ("# A\n\n## ステータス / Status\n\n却下", "rejected"),
        (f"# A\n\n{BADGE.format('deprecated')}", "deprecated"),
        ("# A\n\n> **Deprecated:** we no longer cache.\n\n## Status\n\nAccepted", "deprecated"),
        ("# [DEPRECATED] A", "deprecated"),
        ("# A\n\n## Options\n\n### Redis\n\nStatus: Rejected", "active"),
        ("# A\n\nWe use a table.\n\nRejected: Redis.", "active"),
        ("# Remove deprecated calls", "active"),
    ],
)
def test_places_of_a_status(head, status):
    assert outcome(head).status == status


@pytest.mark.parametrize(
    "words",
    [
        "Supersedes ADR-1 and the cache section of ADR-2",
        "Supersedes [1](0001-a.md) in full and part of [2](0002-b.md)",
        "Supersedes ADR-1, and partially supersedes ADR-2",
    ],
)
def test_one_sentence_may_supersede_one_record_whole_and_another_in_part(words):
    assert ties(section(f"Accepted\n\n{words}")) == {"supersedes 1", "refines 2"}


def test_a_range_of_records():
    found = section("Accepted\n\nSupersedes ADR-1 through ADR-3")
    assert ties(found) == {"supersedes 1", "supersedes 2", "supersedes 3"}


def test_a_folder_may_be_named_for_a_status():
    assert outcome("# A\n\nStatus: Accepted", "superseded").status == "superseded"


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("## Κατάσταση\n\nΑπορρίφθηκε", "Απορρίφθηκε"),
        ("## Hali\n\nImekataliwa", "Imekataliwa"),
        ("## Stand\n\nAbgelehnt", "rejected"),
        ("## Lifecycle\n\nSuperseded by ADR-4", "superseded"),
        ("Resolution: Withdrawn", "rejected"),
        ("## Status\n\n❌", "unread"),
        ("## Status\n\n~~Accepted~~", "unread"),
        ("## Status\n\n<!-- To be filled in. -->", "unread"),
        ("## Status", "unread"),
        ("## Statut\n\nDate: 2024-01-02", "unread"),
        ("## Status\n\nSuperseded by: N/A", "unread"),
        ("## Status\n\n## Links\n\n- Supersedes ADR-1", "unread"),
        ("- **Status:**\n- **Date:** 2024-01-02", "unread"),
        ("Status: <!-- To be filled in. -->", "unread"),
        ("| Status | |\n|-|-|", "unread"),
        ("| Author | Status |\n|-|-|\n| Ann | |", "unread"),
        ("License: MIT (`safe_to_reuse`)", "active"),
        ("## Deciders\n\nAnn", "active"),
        ("## Goal\n\nAnswer within a second.", "active"),
        ("Redis: rejected\nResolution: use a queue", "active"),
    ],
)
def test_a_status_under_an_unknown_name_or_in_no_words_is_not_active(head, status):
    assert outcome(f"# A\n\n{head}").status == status


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("Trạng thái: Bị từ chối\n\n## Bối cảnh\n\nChậm.", "Bị từ chối"),
        ("## Bối cảnh\n\nChậm.\n\n## Quyết định\n\nLưu.\n\n## Trạng thái\n\nHủy", "unread"),
        ("## Plan\n\nCache it.\n\n## Cost\n\nLow\n\n## Risks\n\nFew", "active"),
    ],
)
def test_a_record_in_an_unknown_language_is_not_active(body, status):
    assert read_outcome(Layout(f"# A\n\n{body}"), {}).status == status


INDONESIAN = "## Konteks\n\nPerlu antrean yang cepat.\n\n## Keputusan\n\nPakai Kafka."
ENGLISH = "## Context\n\nIt is slow.\n\n## Decision\n\nWe cache it."


@pytest.mark.parametrize("rest", [INDONESIAN, ENGLISH])
@pytest.mark.parametrize(
    "shape",
    [
        *("Keadaan: Ditolak\n\n{}", "- **Keadaan:** Ditolak.\n\n{}", "Keadaan: Rejected\n\n{}"),
        *("Penulis: Budi\nKeadaan: Ditolak (2024-01-02)\n\n{}", "स्थिति: अस्वीकृत\n\n{}"),
        *("| Keadaan | Ditolak |\n|-|-|\n\n{}", "**Ditolak**\n\n{}", "> Ditolak\n\n{}"),
        *("Keadaan: Digantikan oleh [ADR-3](0003-x.md)\n\n{}", "{}\n\n## Keadaan\n\nDitolak."),
        *("Status: ❌\n\n{}", "Status: ~~Accepted~~\n\n{}", "Phase: Shelved\n\n{}"),
        "Disetujui: Accepted\nKeadaan: Ditolak\n\n{}",
        "| Tanggal | Keadaan |\n|-|-|\n| 2024-01-02 | Ditolak |\n\n{}",
    ],
)
def test_whatever_may_be_an_unread_status_keeps_a_record_from_being_active(shape, rest):
    assert read_outcome(Layout(f"# A\n\n{shape.format(rest)}"), {}).status != "active"


def test_a_status_may_hide_in_the_frontmatter_or_in_a_sentence():
    assert read_outcome(Layout(f"# A\n\n{ENGLISH}"), {"keadaan": "ditolak"}).status == "ditolak"
    for blank in ("", None, []):
        assert read_outcome(Layout(f"# A\n\n{ENGLISH}"), {"status": blank}).status == "unread"
    sentence = "Usulan ini sudah ditolak oleh tim kami."
    assert read_outcome(Layout(f"# A\n\n{INDONESIAN} {sentence}"), {}).status == "unread"


@pytest.mark.parametrize(
    "head",
    [
        *("Date: 2024-01-02\nDeciders: Ann, Bo", "Author: Ann\nPriority: High", "Jira: SHOP-12"),
        *("Aim: answer within a second of the click", "See https://example.test/a"),
    ],
)
def test_a_record_that_plainly_has_no_status_is_active(head):
    fields = {"parent": "Decisions", "nav_order": "3", "title": "A"}
    assert read_outcome(Layout(f"# A\n\n{head}\n\n{ENGLISH}"), fields).status == "active"


@pytest.mark.parametrize("heading", ["4 - Add indexes", "Step 4: Add indexes", "Phase 2 - Rollout"])
def test_a_numbered_step_is_no_status(heading):
    body = f"# A\n\n{ENGLISH}\n\n### {heading}\n\nThere are three of them in the schema."
    assert read_outcome(Layout(body), {}).status == "active"


@pytest.mark.parametrize(
    ("title", "rest", "status"),
    [
        ("[Ditolak] Pakai Kafka", ENGLISH, "Ditolak"),
        ("7. Pakai Kafka (ditolak)", ENGLISH, "ditolak"),
        ("ADR-7: DITOLAK: Pakai Kafka", ENGLISH, "DITOLAK"),
        ("Dùng Kafka (Bị từ chối)", ENGLISH, "Bị từ chối"),
        ("Use Kafka – Απορρίφθηκε", ENGLISH, "Απορρίφθηκε"),
        ("Ditolak: Pakai Kafka", "Perlu antrean yang cepat.", "Ditolak"),
        ("Pakai Kafka - ditolak", "## Decision\n\nPerlu antrean yang cepat.", "ditolak"),
        ("~~Pakai Kafka~~", ENGLISH, "unread"),
        ("❌ Pakai Kafka", ENGLISH, "unread"),
        ("Rejected: use Kafka", ENGLISH, "rejected"),
        ("[Accepted] Use a queue (Kafka)", ENGLISH, "active"),
        ("Billing: use Stripe", ENGLISH, "active"),
        ("Use Postgres (not MySQL)", ENGLISH, "active"),
        ("Use single sign-on (SSO)", ENGLISH, "active"),
        ("Use Redis (cache)", ENGLISH, "active"),
        ("Fix `KeyError: name`", "Cache it.", "active"),
    ],
)
def test_a_status_may_be_set_apart_in_the_title_alone(title, rest, status):
    assert read_outcome(Layout(f"# {title}\n\n{rest}"), {}).status == status
    assert read_outcome(Layout(rest), {"title": title}).status == status


@pytest.mark.parametrize(
    ("headings", "sentence", "status"),
    [
        (("Context", "Decision"), "Perlu antrean yang cepat. ", "unread"),
        (("Context", "Decision"), "The queue is slow. ", "active"),
        (("Kontext", "Entscheidung"), "Die Warteschlange ist langsam. ", "active"),
    ],
)
def test_english_headings_do_not_make_another_language_legible(headings, sentence, status):
    body = "".join(f"\n\n## {heading}\n\n{sentence * 5}" for heading in headings)
    assert read_outcome(Layout(f"# Usulan Redis ditolak{body}"), {}).status == status
