"""``slicer.i18n``, in English."""


def tr(text: str) -> str:
    return text


def translate(context: str, text: str) -> str:
    return text
