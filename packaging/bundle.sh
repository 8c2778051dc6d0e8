#!/usr/bin/env bash
# Builds the wheel, the sdist and the Linux bundle into dist/, then tries the bundle as a user
# would: unpacked outside the checkout, with no Python on the path. It needs xvfb and xdotool.
set -euo pipefail
cd "$(dirname "$0")/.."
for tool in xvfb-run xdotool; do
  command -v $tool > /dev/null || { echo "$tool is missing: install xvfb and xdotool." >&2; exit 2; }
done

python3 packaging/run.py install bundle
.venv/bin/python -m hatchling build
.venv/bin/pyinstaller --noconfirm --log-level WARN packaging/fabric-designer.spec
cp packaging/linux/* dist/fabric-designer/
cp resources/icons/app.svg dist/fabric-designer/fabric-designer.svg
archive=$PWD/dist/fabric-designer-linux-$(uname -m).tar.gz
tar -C dist -czf "$archive" fabric-designer

trial=$(mktemp -d)
trap 'rm -rf "$trial"' EXIT
cd "$trial"
tar -xzf "$archive"
env -i HOME="$trial" PATH=/usr/bin:/bin fabric-designer/install.sh
bare=(env -i HOME="$trial" PATH=/nonexistent LANG=C.UTF-8)
program=$trial/.local/bin/fabric-designer

"${bare[@]}" "$program" new dgx-h100 -o server.fabric.json
"${bare[@]}" "$program" solve server.fabric.json | grep '1,800 GB/s'
"${bare[@]}" "$program" report server.fabric.json -o server.pdf
[ "$(head -c 5 server.pdf)" = '%PDF-' ]

xvfb-run -a bash -c '
  "${@:1:$#-1}" DISPLAY="$DISPLAY" XAUTHORITY="$XAUTHORITY" "${@: -1}" server.fabric.json &
  window=$!
  trap "kill $window" EXIT
  timeout 60 xdotool search --sync --onlyvisible --name "Fabric Designer" > /dev/null
  sleep 5
  kill -0 $window
' -- "${bare[@]}" "$program"
echo "The bundle opens its window, solves and writes a PDF: $archive"
