#!/bin/sh
# Adds this bundle, where it lies, to the user's menu and path, and opens *.fabric.json with it.
set -eu
bundle=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
icons=$data/icons/hicolor/scalable/apps

mkdir -p "$HOME/.local/bin" "$data/applications" "$data/mime/packages" "$icons"
ln -sf "$bundle/fabric-designer" "$HOME/.local/bin/fabric-designer"
cp "$bundle/fabric-designer.svg" "$icons/"
cp "$bundle/fabric-designer-mime.xml" "$data/mime/packages/"
{
  grep -v '^Exec=' "$bundle/fabric-designer.desktop"
  printf 'Exec="%s" %%F\n' "$bundle/fabric-designer"
} > "$data/applications/fabric-designer.desktop"

if command -v update-mime-database > /dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database > /dev/null; then update-desktop-database "$data/applications"; fi
echo "Installed. Keep $bundle where it is, or run this again after moving it."
