#!/usr/bin/env bash
# Installs fastrec into a clean environment outside the checkout, makes it read-only, and runs
# the main job there. Then it adds the serve extra and follows docs/going-live.md.
# Usage: check_install.sh PYTHON wheel|sdist|git ...
set -euo pipefail
python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
shift
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

for how in "$@"; do
  case $how in
    wheel) "$python" -m build --outdir dist "$checkout" >build.log; source=$(echo dist/*.whl) ;;
    sdist) "$python" -m build --sdist --outdir dist "$checkout" >build.log; source=$(echo dist/*.tar.gz) ;;
    git) source="git+file://$checkout" ;;
    *) echo "unknown way to install: $how" >&2; exit 2 ;;
  esac
  "$python" -m venv "$how"
  "$how/bin/python" -m pip install --quiet "$source"
  chmod -R a-w "$how"
  # Root ignores file modes, unless it gives up that right.
  as_user=()
  if [ "$(id -u)" = 0 ]; then as_user=(setpriv --bounding-set=-dac_override --inh-caps=-all); fi
  if ${as_user[@]+"${as_user[@]}"} touch "$how/written" 2>/dev/null; then
    echo "the install is not read-only" >&2
    exit 1
  fi
  ${as_user[@]+"${as_user[@]}"} "$how/bin/fastrec" reproduce huynh2019 --format csv >"$how.csv"
  grep -q '^BSFM,' "$how.csv"
  echo "installed from the $how: the main job ran"

  chmod -R u+w "$how"
  "$how/bin/python" -m pip install --quiet "fastrec[serve]"  # the installed one's extra
  chmod -R a-w "$how"
  mkdir "$how-shop"
  (cd "$how-shop" && PATH="$scratch/$how/bin:$PATH" \
    ${as_user[@]+"${as_user[@]}"} python "$checkout/tests/going_live.py")
  echo "installed from the $how: a nightly fit went live"
done
