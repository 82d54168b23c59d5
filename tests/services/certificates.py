"""A private CA with a certificate each for the broker and a client, made with openssl."""

import subprocess

KEY_PASSWORD = "key-s3cret"


def make_certificates(folder):
    """Writes NAME.pem and NAME.key for ca, stranger, broker and client."""

    def issue(name, *options):
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
        ]
        command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)

    leaf = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    issue("ca", "-nodes", "-addext", "keyUsage=keyCertSign")
    issue("stranger", "-nodes")
    issue("broker", "-nodes", *leaf, "-addext", "subjectAltName=IP:127.0.0.1")
    issue("client", *leaf, "-passout", f"pass:{KEY_PASSWORD}")
    store = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    (folder / "broker-store.pem").write_text(store)
