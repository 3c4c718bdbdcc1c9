"""The usual names of columns."""

from __future__ import annotations

import re
import unicodedata
from functools import cache

from fastrec.data.reading.table import listing


def key(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    return "".join(filter(str.isalnum, decomposed))


def _joined(nouns: str, endings: str) -> str:
    """order + id gives orderid and idorder, as well as the French and Spanish iddeorder."""
    pairs = [(noun, ending) for noun in nouns.split() for ending in endings.split()]
    return " ".join(f"{a}{b} {b}{a} {b}de{a} {b}du{a}" for a, b in pairs)


_ID = "id key uuid"
_NUMBER = "no nr num number code ref reference nummer numero codigo codice n"
_NAME = "name title description desc label nom nombre nome naam bezeichnung libelle"
_CUSTOMER = (
    "customer cust client buyer shopper member household loyalty loyaltycard kunde kunden "
    "cliente klant klient kund"
)
_USER = "user account visitor person consumer"
_ORDER = (
    "order basket cart invoice receipt salesorder bestell bestellung auftrag auftrags rechnung "
    "rechnungs beleg bon commande facture pedido factura ordine bestelling"
)
_SALE = "transaction trans txn tx bill ticket purchase sale sales checkout"
_ITEM = (
    "item product prod article artikel produkt produit producto produto articulo articolo "
    "prodotto goods"
)
_DATE = "date datetime timestamp dt datum fecha data"
_EVENT = f"{_ORDER} {_SALE} ordered purchased placed sold event"

# For each role, groups of names from the surest to the weakest. Within a group none is preferred.
_GROUPS = {
    "item": [
        _joined("product produkt produit producto produto prodotto prod", _ID),
        "sku stockcode lineitemsku skuid skucode productsku itemsku variantsku sellersku",
        _joined(f"{_ITEM} items products", _ID),
        _joined(_ITEM, _NUMBER)
        + " artnr 商品代號 商品編號 商品編碼 商品编号 商品编码 商品コード артикул",
        f"{_ITEM} items products itemlist 商品 товар",
        "asin upc ean gtin barcode isbn plu variantid",
        _joined(f"{_ITEM} items products lineitem", _NAME) + " 商品名 商品名称 商品名稱",
        "description bezeichnung designation descripcion",
    ],
    "basket": [
        _joined("order basket cart", _ID),
        _joined(_ORDER, f"{_ID} {_NUMBER}") + " amazonorderid 订单号 訂單編號 注文番号 номерзаказа",
        f"{_ORDER} ordername заказ",
        _joined(_SALE, f"{_ID} {_NUMBER}") + " tid",
        "transaction txn bill ticket",
        "sessionid session visitid tripid",
    ],
    "customer": [
        _joined(_CUSTOMER, _ID),
        _joined(_CUSTOMER, _NUMBER) + " 會員卡號 会员卡号 客户编号 顧客id 会員番号",
        f"{_CUSTOMER} customeruser клиент покупатель",
        _joined(_USER, f"{_ID} {_NUMBER}") + " user uid username hshdnum",
        _joined(f"{_CUSTOMER} user", "email emailaddress") + " email emailaddress",
        _joined("billing contact", "email"),
        _joined(_CUSTOMER, "name"),
    ],
    "time": [
        _joined(_EVENT, "datetime timestamp at ts"),
        _joined(_EVENT, "date dt on day datum fecha data") + " tdat 交易日期",
        "timestamp datetime ts",
        f"{_DATE} 日期 日付 дата",
        "createdat created createdon datecreated createddate creationdate createtime",
        _joined(_EVENT, "time")
        + " time zeit uhrzeit heure hora ora tijd timeofday 时间 時間 время",
        "day paidat processedat paiddate",
    ],
    "name": [
        _joined(f"{_ITEM} items products lineitem", "name title nom nombre nome naam"),
        _joined(f"{_ITEM} items products", _NAME) + " 商品名 商品名称 商品名稱",
        "description bezeichnung designation descripcion",
        f"{_ITEM} title",
        "name",
    ],
    "quantity": [
        "quantity qty menge anzahl quantite qte cantidad quantidade quantita "
        "aantal 數量 数量 количество",
        _joined("quantity qty units", "ordered order sold purchased sales product") + " units",
    ],
    "amount": [
        "amount betrag montant importe",
        _joined("line sales net", "total amount value") + " totalprice sales revenue",
    ],
    "price": [
        "unitprice priceperunit einzelpreis prixunitaire preciounitario",
        "price productprice salesprice saleprice preis prix precio preco prezzo prijs цена",
    ],
    "store": [_joined("store branch outlet filiale", f"{_ID} {_NUMBER} name") + " store branch"],
    "till": [_joined("till register terminal kasse", f"{_ID} {_NUMBER}") + " till register"],
    "status": [
        _joined(f"{_ORDER} {_SALE} financial payment line", "status state type")
        + " status statut estado stato type eventtype documenttype"
    ],
    "cancelled": [
        _joined("cancelled canceled cancel cancellation voided void", "at on date is flag")
        + " cancelled canceled voided void storniert storno"
    ],
    "returned": [_joined("returned return refunded refund", "is flag") + " returned refunded"],
}
ROLES = tuple(_GROUPS)
# What a row of totals starts with.
TOTAL = (
    r"(?:(?:grand|sub|order)[ -]?)?(?:totals?|totale|totaal|sum|summe|gesamt|gesamtsumme|"
    r"gesamtergebnis|total général|合计|合計|总计|итого)(?: ?:| ?\(.*\))?"
)
STOCK_KEYS = {"stock", "instock", "stocklevel", "onhand", "inventory", "bestand"}
_LINE_PREFIX = re.compile(r"^(?:lineitems?|orderitems?|orderlines?|items?|products|lines)(?=...)")
_NUMBERED_ITEM = re.compile(r"(?:item|product|artikel)\d+")
_LIST_KEYS = {"items", "products", "itemlist", "basket", "cart"}


@cache
def _ranks() -> dict[str, dict[str, int]]:
    ranks: dict[str, dict[str, int]] = {}
    for role, groups in _GROUPS.items():
        for rank, group in enumerate(groups):
            for name in group.split():
                ranks.setdefault(name if name.isascii() else key(name), {}).setdefault(role, rank)
    return ranks


def roles_of(name: str) -> dict[str, int]:
    """The roles that a column of this name can fill, each with a rank: the lower, the surer."""
    if len(name) > 100 or name[:1].isdigit():
        return {}
    whole = key(name)
    if _NUMBERED_ITEM.fullmatch(whole):
        return {"numbered": 0}
    no_unit = key(re.sub(r"\(.*\)|\[.*\]", "", name))
    for spelling in (whole, no_unit):
        if spelling in _ranks():
            return _ranks()[spelling]
    # "Lineitem quantity" is the quantity, but "Item type" says nothing of the order.
    of_line = _ranks().get(_LINE_PREFIX.sub("", no_unit), {})
    return {role: rank for role, rank in of_line.items() if role not in ("time", "basket")}


def names_a_list(name: str) -> bool:
    return key(name) in _LIST_KEYS


def positions_named(name: str, header: list[str]) -> list[int]:
    """The columns that a caller may mean by `name`: exactly, loosely, or as "#3" for the third."""
    if exact := [at for at, each in enumerate(header) if each == name]:
        return exact
    if re.fullmatch(r"#[1-9]\d{0,5}", name):
        return [int(name[1:]) - 1] if int(name[1:]) <= len(header) else []
    return [at for at, each in enumerate(header) if key(each) == key(name) != ""]


def column_error(source: str, problem: str, header: list[str]) -> ValueError:
    return ValueError(f"{source}: {problem}. The columns are {listing(header)}")
