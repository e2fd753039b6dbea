name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/checks.yaml

  release:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - name: Check that the tag is the version
        run: |
          test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
          test "$GITHUB_REF_NAME" = "v$(jq -r .version libs/runtime/package.json)"
          test "$GITHUB_REF_NAME" = "v$(yq .version infra/chart/Chart.yaml)"
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME" >> "$GITHUB_ENV"
      - name: Push the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker build -f infra/image/Dockerfile -t "$IMAGE" .
          docker push "$IMAGE"
      - name: Pack the chart and the command
        run: |
          export DOCS="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs"
          yq -i '.image = strenv(IMAGE) | .monitoring.docsUrl = strenv(DOCS)' infra/chart/values.yaml
          helm package infra/chart --destination chart
          mv chart/*.tgz "spirula-chart-${GITHUB_REF_NAME#v}.tgz"
          npm ci --ignore-scripts
          npm pack
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes spirula-*.tgz
