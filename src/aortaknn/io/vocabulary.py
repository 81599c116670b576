"""The words by which X-ray departments name views and parts of the body, in their usual languages."""

import re
import unicodedata

LATERAL, FRONTAL, OBLIQUE, ANOTHER = "lateral", "a frontal view", "an oblique view", "another view"
LUMBAR, OTHER_PART, WHOLE_BODY = "lumbar", "another part of the body", "the whole body"


def spelt_plainly(words: str) -> str:
    """In capitals without accents, with one space between words, numbers and the signs that join a list."""
    words = re.sub(r"(?i)\bpå\b", "", words)  # Scandinavian for "on", and no PA
    words = re.sub(r"\b(A[./ -]+P|P[./ -]+A)\b", lambda found: found[0][0] + found[0][-1], _unaccented(words))
    return " ".join(re.findall(r"[A-Z]+|[^\W\d_A-Z]+|\d+|[/+&]", words))


def views_in(words: str) -> set[str]:
    """The words are `spelt_plainly`. ANOTHER is a view that may be a lateral one."""
    words = _SLANTED.sub("OBLIQUE", _BENDING.sub("BENDING", words))
    return {view for view, pattern in _VIEWS.items() if pattern.search(words)}


def parts_in(words: str) -> set[str]:
    """LUMBAR is any part whose film may show L1-L4. A bare "spine" is no part."""
    words = _POSTURE.sub("", words)
    return {part for part, pattern in _PARTS.items() if pattern.search(words)}


def _unaccented(words: str) -> str:
    letters = (letter for letter in unicodedata.normalize("NFKD", words) if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", "".join(letters)).upper()


def _any_of(words: str, unspaced: str = "", more: str = "") -> re.Pattern[str]:
    """In `words`, * is any letters and _ is a space or none. `unspaced` match within a word too."""
    whole = "|".join(_unaccented(words).split()).replace("*", r"\w*").replace("_", " ?")
    return re.compile("|".join(filter(None, [rf"\b(?:{whole})\b", *_unaccented(unspaced).split(), more])))


# Lateral bending is filmed from the front.
_BENDING = re.compile(r"\b(LAT\w*|SIDE) (BEND\w*|TILT)|\bINCLINA\w+ LAT\w*|\bLATERO ?FLEX\w*")
_SLANTED = re.compile(r"\b(LAT\w*|AP|PA|ANTERO ?POSTERIOR|POSTERO ?ANTERIOR|FRONTAL) OBLIQUE\b")
_AND = r"(?:[/+&]|AND|UND|U|ET|EN(?! (?:CHARGE|BIPED|CARGA|PIE))|OCH|OG|JA|VE|ES|Y|E|I|A|И)"
_FROM_THE_FRONT = r"(?:AP|PA|FACE|FRONT\w*|FRENTE)"

_VIEWS = {
    LATERAL: _any_of(
        """LL RL LAT LATL LATERAA?L* LATERO* X_TABLE CROSS_TABLE SAG SAGITTAL* [IL]VA
SEIT* PROFIL* PERFIL SIDE SIDA SIVU* ZIJ* BOK BOCZN* BOCN* OLDAL* YAN БОК* ΠΛΑΓΙ*""",
        "侧 側 측면",
    ),
    FRONTAL: _any_of(
        """AP PA APVA ANTERO_POST* POSTERO_ANT* FRONT FRONTAA?L* FACE FRENTE ПРЯМ* ФАС""",
        "正位 正面 前后位 前後 后前位 정면 전후",
    ),
    OBLIQUE: _any_of("""[LR][APL]O OBL OBLI[QCK]* SCHRAE?G* SCHUIN* SKOS* SIKM* КОС[АЫО]*""", "斜 사위"),
    ANOTHER: _any_of(
        """FLEX* FLESS* EXT EXTENS* ESTENS* [IR][NE][CK]LINATION FUN[CKZ]* DYNAMI* DINAMI* SPOT [LR]LD
[2-9]_(?:V|VWS?|VIEWS?|EB|EBENEN|INC*|PRO[JYI]*|RICHT*|ПРОЕК*)""",
        more=rf"\b{_FROM_THE_FRONT} (?:{_AND} \w|L$)|(?:^|[A-Z]{{2}} )[LP] {_AND} {_FROM_THE_FRONT}\b",
    ),
}

_POSTURE = re.compile(
    r"\b(HEAD|FEET|FOOT) FIRST|\b(HANDS?|ARMS?|KNEES?|HIPS?) (UP|ON \w+|BENT|FLEXED|RAISED|FORWARD)\b"
)
_PARTS = {
    LUMBAR: _any_of(
        """*L[UO]MB[AOE]* LUMB L_S_SPINE T?_L_SPINE L_S LWS LWK LSWK LEDZW* LANDRYG* LANNE* BEDERN* ПОЯСН*
ABD* AORT* [IL]VA VFA (?:WHOLE|FULL|TOTAL|ENTIRE)_SPINE""",
        "腰 腹 요추",
        r"\bL [1-5]\b|\bL / S\b|\bL [/+&] [CT] SPINE",
    ),
    # Those of PS3.16 Annex L that are filmed with X-rays, and their commonest translations.
    OTHER_PART: _any_of(
        """C_T?_SPINE T_SPINE TH_SPINE SSPINE CERVI[CK]* TH?ORA[CKX](?!O_L[UO]MB)*
HWS BWS CWK TWK SZYJN* PIERSIOW*
(?:RACHIS|COLUMNA|COLONNA|COLUNA|SPINE)_DORSAL* DORSAL_SPINE HALSRYG* BROSTRYG* ШЕЙН* ГРУДН*
SACRUM COCCYX SI_JOINTS? SACRO_ILIAC* PELVIS* BECKEN BEKKEN BASSIN BACINO ILIUM ТАЗ*
CHEST CXR LUNGS? HEART RIBS? STERNUM CLAVIC* SCAPULA [AS]C_JOINTS? BREAST
SKULL HEAD HEADNECK NECK FACIAL SINUS* ORBITS? NOSE NASAL JAW MANDIBLE MAXILLA MASTOID TMJ ZYGOMA SELLA
SCHAE?DEL CRAN[EI]O?
SHOULDERS? HUMERUS ELBOWS? (?:UPPER|FORE)?_ARMS? RADIUS* ULNA WRISTS? HANDS? FINGERS? THUMB
SCHULTER ELLE?N?BOGEN HANDGELENK UNTERARM EPAULE COUDE POIGNET HOMBRO CODO MUNECA MANO SPALLA GOMITO POLSO
(?:DUAL)?_HIPS? (?:DUAL)?_FEM(?:UR|ORA|ORE)S? THIGH KNEES? PATELLA TIBIA* FIBULA (?:LOWER)?_LEGS? ANKLES?
CALCANEUS HEEL FOOT FEET TOES? EXTREMIT* (?:UPPER|LOWER|UP|LOW)_(?:LIMB|EXM)
HUE?FT* KNIE* SPRUNGGELENK FUSS HANCHES? GENOUX? CHEVILLE CADERAS? RODILLAS? TOBILLO ANCA GINOCCHIO CAVIGLIA
HEUP QUADRIL JOELHO BIODR* KOLAN* КОЛЕН*""",
        "颈 頸 頚 胸 头 頭 肩 肘 膝 髋 髖 股 踝 骨盆 骨盤 경추 흉추 흉부 무릎",
    ),
    WHOLE_BODY: _any_of("(?:WHOLE|TOTAL|ENTIRE)_BODY GANZKOE?RPER CORPS_ENTIER"),
}
