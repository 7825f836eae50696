"""Who signed: the holder of a `key`, or an `identity` that an `issuer` vouches for."""

Signer = dict[str, str]


def describe_signer(signer: Signer) -> str:
    if "key" in signer:
        return f"the key {signer['key']}"
    return f"{signer.get('identity')} ({signer.get('issuer')})"
