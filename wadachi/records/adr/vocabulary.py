"""The words of decision records, as lowercase regular expressions.

Each entry begins with English. German, Dutch, Nordic, French, Spanish, Portuguese, Italian, Polish,
Russian, Japanese, Chinese and Korean follow. To add a language, add its words here.
"""

import re
from collections.abc import Mapping, Sequence

REPLACED = (
    r"super[sc]ee?ded|replaced|obsoleted|abgelöst|vervangen|ersatt|erstattet"
    r"|remplacée?|supplantée?"
    r"|(?:reemplaz|sustitu|substitu|super|suplant)[aií]d[oa]|sostituit[oa]|superat[oa]"
    r"|zast[ąa]pion[yae]|замен[её]н[ао]?"
)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec(?=\b|ember))[a-z]*\.?"
_BY = r"by|durch|von|door|a[fv]|par|por|pel[oa]|da|dall[ao']?|przez|на"
# What may stand between "superseded" and "by".
_WHEN_OR_HOW = (
    rf"(?:[^\w\[]|[\d_]|\b(?:[oi]n|as of|[ae]m|le|el|part|full"
    rf"|\w+(?:ly|mente?)|{MONTH})\b){{1,30}}?"
)
_REFERENCE_FOLLOWS = r"\s+(?:\[|m?adr|\d{1,4}\b(?![-./]\d)|d(?:ie|en|as)\b)"

# The first entry that matches counts, which matters for "approved pending review".
STATUSES = {
    "proposed": (
        r"proposed|proposal|pending|submitted",
        r"(?:in|under|for)[ -](?:review|discussion|consideration)",
        r"review(?! \w)|awaiting \w+|(?:accepted|approved),? pending (?:review|approval)",
        r"vorgeschlagen|vorschlag|voorgesteld|proposée?|proposition|en discussion|propuest[oa]",
        r"propost[oa]|pendiente|pendente|(?:za)?proponowan[yae]|предложен[ао]?|на рассмотрении",
        r"提案(?:中|済み?)?|検討中|承認待ち|已?提[议議]|待定|제안됨?",
    ),
    "draft": (
        r"draft|entwurf|brouillon|borrador|rascunho|bozza|szkic|черновик|ドラフト|草案|草稿|초안",
    ),
    "active": (
        r"accepted|approved|adopted|agreed|decided|implemented|implementable|active|ratified",
        r"(?:done|final|completed?|in (?:force|effect|use))(?! \w)",
        r"akzeptiert|angenommen|genehmigt|beschlossen|entschieden|umgesetzt|aktiv",
        r"geaccepteerd|aanvaard|goedgekeurd|accepte?r[ae][dt]|godkänd|godk[ej]+ndt?",
        r"(?:accept|approuv|adopt|valid|implément)ée?|accepte$",
        r"(?:acept|aprob|aprov|adopt|adot|implement)ad[oa]|aceit[oa]|vigente|ac?tiv[oa]",
        r"(?:accett|approv|adott)at[oa]|(?:zaakceptowan|przyjęt|zatwierdzon)[yae]",
        r"принят[ао]?|(?:утвержд|одобр)[её]н[ао]?|реализован[ао]?",
        r"(?:承認|採用|採択|受理|決定|実装)(?:済み?)?|已?(?:接受|采纳|採納|批准|通过|实施)|(?:승인|채택|수락)됨?",
    ),
    "deprecated": (
        r"deprecated|obsolete|outdated|inactive|retired|discontinued|no longer \w+",
        r"veraltet|überholt|verouderd|dépréciée?|obsolète|obsolet[oa]|(?:deprec|depreci)a[dt][oa]",
        r"descontinuad[oa]|przestarzał[yae]|устарел[ао]?",
        r"非推奨|廃止(?:済み?)?|已?(?:弃用|废弃|棄用|过时)|폐기됨?",
    ),
    "rejected": (
        r"rejected|declined|refused|denied|withdrawn|reverted|reversed|revoked|rescinded|retracted",
        r"abandoned|cancell?ed|dropped|discarded|overturned|rolled back|not (?:accepted|adopted)",
        r"abgelehnt|verworfen|zurückgezogen|zurückgenommen|afgewezen|verworpen|ingetrokken",
        r"avvisad|avvist|afvist",
        r"(?:rejet|refus|abandonn|annul|retir)ée?|(?:rechaz|rejeit|recus|descart|cancel|retir|revog)ad[oa]",
        r"revertid[oa]|(?:rifiut|ritir|annull)at[oa]|respint[oa]|(?:odrzucon|wycofan)[yae]",
        r"(?:отклон|отмен)[её]н[ао]?|отозван[ао]?",
        r"(?:却下|不採用|撤回|取り下げ)(?:済み?)?|已?(?:拒绝|拒絕|否决|撤销|撤回)|(?:거부|기각|철회)됨?",
    ),
    "superseded": (
        REPLACED,
        rf"ersetzt(?!:|{_REFERENCE_FOLLOWS})",
        r"(?:置き?換え?|代替)(?:済み?|られた|られました)?|已?被?(?:取代|替代)|대체됨?",
    ),
    "revisited": (r"revisited",),
}

# What a record says of another. The other record is named after the verb.
VERBS = {
    "superseded_by": (
        rf"(?:{REPLACED}|ersetzt|deprecated|reverted|reversed|overturned|overridden|invalidated)"
        rf"{_WHEN_OR_HOW}(?:{_BY}|in favou?r of)",
        r"(?:merged|folded) into(?= \[?(?:m?adr|\d))",
        r"(?:super[sc]ee?ded|replaced) (?:with|in(?= \[| m?adr))|замен[её]н[ао]?|successor|後継",
    ),
    "supersedes": (
        r"super[sc]ee?des|superseding|replaces|obsoletes|deprecates|reverts|reverses",
        rf"ersetzt(?=[*_]*:|{_REFERENCE_FOLLOWS})|vervangt|ersätter|erstatter",
        r"remplace|reemplaza|sustituye|substitui",
        r"sostituisce|zastępuje|заменяет",
    ),
    "refined_by": (
        r"(?:refined|amended|clarified|extended) by|ergänzt durch|(?:amendé|complété)e? par",
    ),
    "refines": (
        r"refines|amends|clarifies|extends|amende|complète|enmienda|complementa|дополняет",
    ),
    "depends_on": (r"depends on|requires",),
    "depended_on_by": (r"required by",),
    "conflicts_with": (r"conflicts with",),
    "relates_to": (r"relate[sd](?: to)?|see also",),
}

# Where the verb comes last or in two parts, the line is reworded before it is read.
_OTHER = r"((?:\[|m?adr|\d{3})[^。\n]{0,200}?)"
REWORDINGS = (
    (rf"\b(?:durch|von) {_OTHER} (?:ersetzt|abgelöst)", r" superseded by \1 "),
    (rf"\blöst {_OTHER} ab\b", r" supersedes \1 "),
    (
        rf"{_OTHER}\s*(?:により|によって|に|で)(一部)?\s*(?:置き?換|代替|廃止)\w*",
        r" \2 superseded by \1 ",
    ),
    (rf"{_OTHER}\s*(?:の(一部))?を\s*(?:置き?換|代替)\w*", r" \2 supersedes \1 "),
    (rf"已?被\s*{_OTHER}\s*所?(部分)?(?:取代|替代)", r" \2 superseded by \1 "),
    (rf"(部分)?(?<!被)(?:取代|替代)了?[\s:：]*{_OTHER}", r" \1 supersedes \2"),
    (rf"{_OTHER}\s*(?:에 의해|으?로)\s*대체\w*", r" superseded by \1 "),
)

# Words that limit a supersession wherever they stand in its sentence.
IN_PART = (
    r"\b(?:part(?:ial)?ly|in parts?|partial(?=\)| super)|teilweise|gedeeltelijk|partiellement"
    r"|en partie|par[cz]ialmente|e[nm] parte|częściowo|частично)\b|一部|部分|일부"
)
# Nouns that limit it when they stand beside the verb or the other record's name.
A_PART = (
    r"\b(?:parts?|sections?|portions?|aspects?|points?|items?|clauses?|paragraphs?|only|except"
    r"|abschnitt|teil|partie|parte|sección|seção|sezione|раздел\w*)\b|§"
)
THE_REST_STANDS = (
    r"\b(?:rest|remainder|others?|otherwise|else)\b[^.]{0,60}?"
    r"\b(?:stands?|remains?|holds?|appl(?:y|ies)|unchanged|unaffected|valid|in (?:force|effect))\b"
    r"|\bstill (?:applies|holds|stands|valid|in force) (?:to|for)\b"
)
# After "supersedes", these name the old record as a whole, and these limit it to one subject.
THE_WHOLE = r"\b(?:all|everything|entirety|(?:the|our)(?: \w+)? (?:decision|approach|proposal)s?)\b"
A_SCOPE = (
    r"['’]s |\s*(?:regarding|concerning|with (?:respect|regard)|as far as|for (?!.*reasons?\b))"
)
NOT_YET = (
    r"\b(?:not|never|will|would|may|might|could|should|to be|if|nicht|não|pas)\b(?: \w+){0,3} $"
)
# What may precede a status or a verb: "Note: this decision has now been".
LEAD_IN = (
    r"(?:(?:note|warning|important|caution|update|edit)\b[\W\d]*)?"
    r"(?P<subject>(?:this|diese[rs]?|ce(?:tte|t)?|est[ae]) (?:m?adr|decision|record|document"
    r"|proposal|entscheidung|décision|decisión|decisão) )?"
    r"(?:(?:this|it|is|was|has|been|now|later|then|since|but|and|fully|effectively|officially"
    r"|formally|subsequently|currently|wurde|ist|a été|est|fue|ha sido|foi) )*"
)
NOTHING = r"n/?a|none|nothing|no|nil|null|keine?|aucune?|ninguno|nenhuma?|нет|なし|无"

# These labels hold a status in some records, and something else in others.
MAYBE_STATUS = r"resolution|disposition|verdict|outcome|decision|lifecycle|stage|stand"
# A short value may be a status in a language that we don't know, unless it has one of these names.
OTHER_FACTS = (
    r"(?i)author|decid|decision.makers|owner|participant|people|stakeholder|reviewer|team|tags"
    r"|summary|abstract|tl;dr|scope|version|ticket|categor|component|topic|subject|question|note"
    r"|\bby$|consult|inform|contact|approver|attend|driver|story|epic|priority|impact|cost|risk"
    r"|effort|project|service|area|domain|label|keyword|alias|description|reason|goal|source"
    r"|updated|modified|created|layout|parent|nav|slug|sidebar|template|globs|paths|files|applies"
    r"|licen[cs]e|^(?:id|name|type|number|lang|toc|m?adr|https?)$"
)
# A text of some length that has next to none of these is not in English.
ENGLISH = frozenset(
    "the and with that this are for from it we to of is not by be use".split()  # noqa: SIM905
)

# What a heading or a label may be called. The last four are the sections of a wadachi decision.
ROLES = {
    "title": (r"title|titel|titre|título|titolo|タイトル|标题",),
    "status": (
        r"((current|decision|adr) )?(status|state)( history)?|statut|état|estado|estatus|situação",
        r"stato|stav|tila|durum|статус|ステータス|状態|状态|狀態|상태",
    ),
    "date": (r"date|datum|fecha|data|дата|日付|日期|날짜",),
    "metadata": (r"meta[ -]?(data|daten|données|dados)?|méta-?données|header|document info\w*",),
    "history": (r"change ?log|((revision|version|change|document) )?history|revisions|変更履歴",),
    "links": (
        r"links?|related\b.*|references|see also|more information|verwandte\b.*|liens",
        r"références|referencias|referências|関連.*",
    ),
    "context": (
        r"context[eo]?\b.*|kon?te(x|ks)t.*|contesto|background|problem.*",
        r"(decision )?drivers|forces|issue|контекст.*|コンテキスト|背景|上下文|배경|맥락",
    ),
    "alternatives": (
        r"(.* )?(alternative|option)s?( considered| evaluated)?|pros and cons.*",
        r"(.* )?(alternativen|optionen)",
        r"(alternativ[ae]s|options|opciones|opções) (consid|envis)\w+",
        r"alternativas|альтернативы|代替案|选项|备选方案|대안",
    ),
    "rationale": (
        r"(the |our )?decisions?( outcome| made)?|rationale|justification|reasoning|outcome|why",
        r"entscheidung|begründung|besluit|beslissing|(résultat de la )?décision|decisión|decisão",
        r"justificación|justificativa|decisione|decyzja|решение|обоснование",
        r"決定(事項|内容)?|理由|决策|决定|결정",
    ),
    "details": (
        r"(\w+ )?(cons[eé]quences|konsequenzen|gevolgen|consecuencias|consequências|implications)",
        r"details|conseguenze|konsekwencje|последствия|結果|影響|后果|影响|결과",
    ),
}


def _one_of(table: Mapping[str, Sequence[str]]) -> str:
    return "|".join(f"(?P<{name}>{'|'.join(words)})" for name, words in table.items())


# The `lastgroup` of a match is the name of its entry in the table.
STATUS = re.compile(rf"(?i)(?:{_one_of(STATUSES)})\b")
VERB = re.compile(rf"(?i)(?<![^\W_])(?:{_one_of(VERBS)})(?![^\W_])")
ROLE = re.compile(f"(?i){_one_of(ROLES)}")
