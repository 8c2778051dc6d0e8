# Add to .gitlab-ci.yml, and set the CI/CD variable FABRIC_DESIGNER to what pip installs.
fabric-designs:
  image: python:3.11
  before_script:
    - pip install "$FABRIC_DESIGNER"
  script:
    - fabric-designer check designs/*.json --junit fabric-check.xml --summary fabric-check.md
  artifacts:
    when: always
    paths:
      - fabric-check.md
    reports:
      junit: fabric-check.xml
