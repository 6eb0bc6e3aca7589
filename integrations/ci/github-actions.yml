# Four shards of a depth-2 search, and one merged report. It takes misfire's .deb from tools/ in
# your repository, and so runs on the Debian that the package was built for.
name: misfire
on: [push, pull_request]

jobs:
  search:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y ./tools/misfire_*.deb curl
      # A finding (1) or an inconclusive shard (3) is for the merge to report.
      - run: >
          GITHUB_ACTIONS=false misfire check --depth 2 --shard ${{ matrix.shard }}/4
          --json shard-${{ matrix.shard }}.json -- ./deploy.sh
          || [ -s shard-${{ matrix.shard }}.json ]
      - uses: actions/upload-artifact@v4
        with:
          name: misfire-${{ matrix.shard }}
          path: |
            shard-*.json
            misfire-findings/

  report:
    needs: search
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y ./tools/misfire_*.deb
      - uses: actions/download-artifact@v4
        with:
          pattern: misfire-*
          merge-multiple: true
      - run: misfire merge shard-*.json --junit misfire.xml --html misfire.html --sarif misfire.sarif
      # Remove this step if the repository has no code scanning.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('misfire.sarif') != '' }}
        with:
          sarif_file: misfire.sarif
          category: misfire
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: misfire.*
