"""Any failure as one line, with options spelt as on the command line."""

import shlex

INTERRUPTED = 130  # the exit status after Ctrl-C
COLUMNS = ("item", "basket", "customer", "time", "name", "quantity", "status", "price")
_SAME_NAME = (
    *("date_format", "dayfirst", "layout", "products"),
    *("item_separator", "separator", "encoding", "sheet"),
    *("since", "until", "min_item_buyers", "min_basket_size", "max_basket_size"),
    *("min_customer_baskets", "test_size", "validation_size", "cart_size", "metric"),
    *("repeats", "sold_within", "threads", "seed", "top", "published_split", "data", "ray"),
    *("where", "where_not", "max_per", "boost", "host"),
)
FLAGS = {
    **{role: f"--{role}-column" for role in COLUMNS},
    **{name: f"--{name.replace('_', '-')}" for name in _SAME_NAME},
    "drop_items": "--drop-item",
    "drop_customers": "--drop-customer",
    "guests": "--guest",
    "keep_statuses": "--keep-status",
    "drop_statuses": "--drop-status",
    "periods": "--backtest",
    "period_days": "--period-days",
    "n": "-n",
    "at": "--split-at",
    "replace": "--replace-history",
    "path": "--data",
}
_SERVER = ("httptools", "msgspec", "prometheus_client", "starlette", "uvicorn", "uvloop")
_EXTRAS = {"matplotlib": "plot", "ray": "ray", **dict.fromkeys(_SERVER, "serve")}


def as_flag(name: str, value: object) -> str:
    """An option of the library as it is typed on the command line."""
    if name not in FLAGS:
        return name if value is None else f"--set {name}={value}"
    if value is False:
        return "--monthfirst" if name == "dayfirst" else f"{FLAGS[name]} none"
    if value is None or value is True:
        return FLAGS[name]
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, values in value.items() for each in values]
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{FLAGS[name]} {shlex.quote(str(each))}" for each in values)


class MisuseError(ValueError):
    """A mistake in the command line itself, described in its own spelling."""


def missing_extra(module: str) -> str:
    if module in _SERVER:
        return f"{module} is not installed: in a clone of fastrec, pip install '.[serve]'"
    return f"{module} is not installed: pip install {module}, or fastrec's {_EXTRAS[module]} extra"


def describe(error: BaseException) -> tuple[str, int]:
    """The cause, and the exit status."""
    text = " ".join(str(error).splitlines())
    match error:
        case KeyboardInterrupt():
            return "interrupted", INTERRUPTED
        case BrokenPipeError():
            return "the output was closed before everything was written", 141
        case MisuseError():
            return text, 2
        case MemoryError():
            detail = f" ({text})" if text else ""
            return f"out of memory{detail}: use less data (--since) or a smaller model", 1
        case OSError(strerror=str(cause), filename=path):
            return (f"{path}: {cause}" if path else cause), 1
        case ModuleNotFoundError(name=str(module)) if module.split(".")[0] in _EXTRAS:
            return missing_extra(module.split(".")[0]), 1
        case ValueError() | TypeError() | OSError() | FloatingPointError() | ImportError():
            return text, 1
    return f"unexpected {type(error).__name__}: {text} (FASTREC_TRACEBACK=1 shows where)", 1
