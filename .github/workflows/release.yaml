name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

env:
  GH_TOKEN: ${{ github.token }}

jobs:
  checks:
    uses: ./.github/workflows/checks.yaml

  # A version that is in the registry is never built again, so an app that has not changed keeps its image.
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      packages: read
    outputs:
      repository: ${{ steps.plan.outputs.repository }}
      images: ${{ steps.plan.outputs.images }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: |
          test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
          test "$GITHUB_REF_NAME" = "v$(yq .version infra/chart/Chart.yaml)"
      - name: List the images that are new
        id: plan
        run: |
          repository="ghcr.io/${GITHUB_REPOSITORY,,}"
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          images=$(jq -nc --arg name "$repository" --arg tag "$GITHUB_REF_NAME" '[{app: "all", name: $name, tag: $tag}]')
          while read -r app tag; do
            if answer=$(skopeo inspect --raw "docker://$repository/$app:$tag" 2>&1); then continue; fi
            # Any other error says nothing of whether the image is there.
            grep -qiE 'manifest unknown|name unknown' <<< "$answer" || { echo "$answer"; exit 1; }
            images=$(jq -c --arg app "$app" --arg name "$repository/$app" --arg tag "$tag" '. + [{$app, $name, $tag}]' <<< "$images")
          done < <(jq -r 'to_entries[] | "\(.key) \(.value)"' infra/chart/files/versions.json)
          printf 'repository=%s\nimages=%s\n' "$repository" "$images" >> "$GITHUB_OUTPUT"

  # Each architecture is built on its own kind of machine, since npm installs koffi's native code for that machine alone.
  build:
    needs: [checks, plan]
    strategy:
      matrix:
        image: ${{ fromJSON(needs.plan.outputs.images) }}
        arch: [amd64, arm64]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    env:
      APP: ${{ matrix.image.app }}
      IMAGE: ${{ matrix.image.name }}:${{ matrix.image.tag }}
      ARCH: ${{ matrix.arch }}
      SPIRULA_REPOSITORY: ${{ needs.plan.outputs.repository }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Build and push the image
        run: |
          if [ "$APP" = all ]; then
            buildah build -f infra/image/Dockerfile -t "$IMAGE" .
          else
            npm ci --ignore-scripts
            npx nx run "@spirula/$APP:image"
          fi
          buildah login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          buildah push "$IMAGE" "docker://$IMAGE-$ARCH"

  publish:
    needs: [plan, build]
    strategy:
      matrix:
        image: ${{ fromJSON(needs.plan.outputs.images) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write
      id-token: write
      attestations: write
    env:
      APP: ${{ matrix.image.app }}
      IMAGE: ${{ matrix.image.name }}:${{ matrix.image.tag }}
    steps:
      - uses: actions/checkout@v5
      - name: Push one name for both architectures
        id: index
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          buildah manifest create index "docker://$IMAGE-amd64" "docker://$IMAGE-arm64"
          buildah manifest push --all --digestfile digest index "docker://$IMAGE"
          echo "digest=$(cat digest)" >> "$GITHUB_OUTPUT"
      # A scanner cannot see the packages in a bundle, so npm lists them.
      - name: Write the SBOM
        run: |
          if [ "$APP" = all ]; then workspace=apps; else workspace="apps/$APP"; fi
          npm sbom --sbom-format=cyclonedx --package-lock-only --omit=dev --workspace="$workspace" > sbom.json
      - uses: actions/attest-sbom@v3
        with:
          subject-name: ${{ matrix.image.name }}
          subject-digest: ${{ steps.index.outputs.digest }}
          sbom-path: sbom.json
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ matrix.image.name }}
          subject-digest: ${{ steps.index.outputs.digest }}
          push-to-registry: true

  release:
    needs: [plan, publish]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
      id-token: write
      attestations: write
    env:
      REPOSITORY: ${{ needs.plan.outputs.repository }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - name: Push the chart, and pack the command
        run: |
          export DOCS="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs"
          yq -i '.imageRepository = strenv(REPOSITORY) | .monitoring.docsUrl = strenv(DOCS)' infra/chart/values.yaml
          helm package infra/chart --destination chart
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm push chart/*.tgz "oci://$REPOSITORY/charts"
          mv chart/*.tgz "spirula-chart-${GITHUB_REF_NAME#v}.tgz"
          npm ci --ignore-scripts
          npm pack
          npm sbom --sbom-format=cyclonedx --omit=dev --workspace=apps/cli > spirula-sbom.json
      - name: Write the manifest for krew
        run: |
          file="spirula-${GITHUB_REF_NAME#v}.tgz"
          SUM=$(sha256sum "$file" | cut -d ' ' -f 1)
          export SUM URI="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME/$file"
          yq '.spec.version = strenv(GITHUB_REF_NAME) | .spec.platforms[0] += {"uri": strenv(URI), "sha256": strenv(SUM)}' \
            infra/krew.yaml > spirula.yaml
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: spirula-*.tgz
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes spirula-*.tgz spirula-sbom.json spirula.yaml
