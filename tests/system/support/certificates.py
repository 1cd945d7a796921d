"""Authorities and certificates, made with the openssl program."""

import subprocess
from pathlib import Path


class Authority:
    def __init__(self, folder: Path, name: str = "ca", days: int = 365, age_days: int = 0) -> None:
        self._folder = folder
        self.file = self._make(name, days, age_days, "-addext", "keyUsage=critical,keyCertSign")

    def issue(
        self,
        name: str,
        host: str = "IP:127.0.0.1",
        usage: str = "serverAuth,clientAuth",
        days: int = 90,
        age_days: int = 0,
    ) -> Path:
        """One file with a certificate and its key. It was issued `age_days` ago, for `days`."""
        extensions = [f"subjectAltName={host}", f"extendedKeyUsage={usage}", "basicConstraints=CA:FALSE"]
        options = [word for extension in extensions for word in ("-addext", extension)]
        return self._make(name, days, age_days, "-CA", str(self.file), *options)

    def flags(self, certificate: Path) -> list[str]:
        """For a node that has this certificate and trusts this authority."""
        return ["--tls-cert", str(certificate), "--tls-ca", str(self.file)]

    def _make(self, name: str, days: int, age_days: int, *options: str) -> Path:
        file = self._folder / f"{name}.pem"
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"]
        request = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-days", str(days), *options]
        made = subprocess.run(["faketime", "-f", f"{-age_days:+}d", *request], check=True, capture_output=True)
        file.write_bytes(made.stdout)
        return file
