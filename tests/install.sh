#!/usr/bin/env bash
# Installs sumsift away from the checkout, from a wheel and from a git URL, and runs the demo from
# each. The two homes are separate, so equal tables also show that the demo is reproducible.
# Meanwhile it loads registered models in an environment that is made from their requirements.txt.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python="$root/.venv/bin/python"
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
cd "$work"
unset PREFECT_API_URL MLFLOW_TRACKING_URI PYTHONPATH

site_packages() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# The dependencies are borrowed from .venv, which saves a gigabyte. Its editable sumsift is not,
# because Python does not follow the .pth files of a folder that a .pth file names.
run_demo_from() {
    local name=$1 requirement=$2
    "$python" -m venv "$name"
    "$name/bin/pip" install --quiet --no-deps "$requirement"
    site_packages "$python" > "$(site_packages "$name/bin/python")/dependencies.pth"
    "$name/bin/python" -c 'import sumsift.flows as f, sys; assert f.__file__.startswith(sys.prefix)'
    SUMSIFT_HOME="$name-home" "$name/bin/sumsift" demo 2>&1 | tee "$name.log"
    if grep -q Traceback "$name.log"; then exit 1; fi
}

mkdir registered
(cd registered && SUMSIFT_HOME=home exec "$python" "$root/tests/registered_models.py") &
registered=$!

git clone --quiet "$root" source
"$python" -m build --outdir dist source > build.log  # the wheel is built from the sdist
run_demo_from wheel dist/*.whl
run_demo_from git "git+file://$root"

cmp {wheel,git}-home/results/demo/documents.csv
SUMSIFT_HOME=git-home git/bin/sumsift demo | grep '^Built 0 of'
wait "$registered"
