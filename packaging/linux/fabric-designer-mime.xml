<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-fabric-design+json">
    <comment>Fabric design</comment>
    <sub-class-of type="application/json"/>
    <icon name="fabric-designer"/>
    <glob pattern="*.fabric.json" weight="60"/>
  </mime-type>
</mime-info>
