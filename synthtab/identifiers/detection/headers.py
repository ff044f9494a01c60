"""What a column's header says about it."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Topic = Literal["person", "staff", "record", "thing", "quantity"]

_VOCABULARY: dict[Topic, str] = {
    "person": """customer cust client patient pat user usr member person people passenger student
        pupil subscriber applicant borrower guest buyer shopper donor participant respondent
        subject resident citizen voter tenant holder cardholder policyholder insured claimant
        beneficiary recipient sender payer payee player visitor rider candidate contact host
        owner reviewer household account acct employee emp worker mrn loyalty
        subj usubj pt kd kunde kunden mitarbeiter personal mitglied mitglieds patienten
        versicherten matricule adherent utilisateur cliente paciente usuario empleado socio
        paziente klant klient klienta pacjenta kund musteri клиент клиента пациент пациента
        客户 用户 会员 员工 患者 顧客 会員 社員 고객 회원 환자""",
    "staff": """manager agent rep representative salesperson salesman seller staff clerk cashier
        doctor physician surgeon nurse teacher driver author assignee supervisor operator
        technician advisor officer lead coach attending provider npi recruiter approver
        spouse father mother parent guardian kin by""",
    "record": """order invoice ticket transaction txn trans booking reservation encounter visit
        claim policy case loan contract receipt session record row serial tracking shipment
        application listing parcel device card badge licence license plate confirmation""",
    "thing": """city town village state province county country nation nationality region district
        borough zone area neighborhood neighbourhood suburb location place territory market
        origin dest destination station airport port hotel store shop branch site warehouse
        school university hospital department dept team club company employer organization
        organisation vendor supplier manufacturer maker make brand model carrier airline bank
        product item sku stock article upc ean isbn asin category subcategory class type group
        segment status tier level plan channel source campaign course genre movie film song
        species breed drug medication color colour language currency job occupation role
        flight route version browser zip zipcode postcode postal plz fips tract diag diagnosis
        dx icd cpt hcpcs drg loinc snomed ndc atc rxnorm naics sic mcc gl ledger center centre
        procedure disposition reason method gender sex race ethnicity grade tariff plu cep pincode
        stadt ort land ville pays ciudad pais cidade citta produkt produit producto artikel
        articulo prodotto produto categorie categoria kategorie filiale kostenstelle
        город страна товар 城市 商品""",
    "quantity": """amount amt price cost total sum balance salary income revenue sales profit value
        fee count qty quantity weight height length size volume distance population score rank
        rating age year month week quarter period day date time timestamp ts epoch hour minute
        second seconds ms step duration created updated bytes views fy bp pressure betrag umsatz
        preis gehalt menge anzahl montant prix importe precio valor importo сумма 金额 金額""",
}
_TOPICS = {word: topic for topic, words in _VOCABULARY.items() for word in words.split()}
_GLUED = re.compile(r"(.+?)(id|key|no|nr|nbr|num|number|nummer|code|ref|name|番号|编号|번호)")


@lru_cache(4096)
def header_words(header: str) -> str:
    """`CustomerID`, `customer_id` and `customerid` all become `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", header)
    return " ".join(_unglue(word) for word in re.findall(r"[^\W\d_]+|#", fold(spaced)))


def topic_of(words: str) -> Topic | None:
    """The last known word decides: a `customer city` is a thing, a `store manager` is staff."""
    return next((_TOPICS[word] for word in reversed(words.split()) if word in _TOPICS), None)


def fold(text: str) -> str:
    """Lower case, without the accents of European alphabets."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


def _unglue(word: str) -> str:
    parts = _GLUED.fullmatch(word)
    return " ".join(parts.groups()) if parts and parts[1] in _TOPICS else word
