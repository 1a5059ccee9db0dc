import sys
from pathlib import Path

if sys.version_info < (3, 11):
    sys.exit("Building the dashboards needs Python 3.11 or newer, as Grafana's SDK does.")

from grafana.render import files

for name, text in files().items():
    (Path(__file__).parent / "dashboards" / name).write_text(text, encoding="utf-8")
