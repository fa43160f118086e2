# shellcheck shell=bash disable=SC2154 # .ci/services sets $data and the ports.
# Temporal's development server, which keeps its state in memory.

temporal_version=1.7.0

temporal_install() {
    provide "temporal-$temporal_version" temporal micromamba "temporalio-cli=$temporal_version"
}

temporal_start() {
    local temporal port http_port metrics_port
    temporal=$(program "temporal-$temporal_version" temporal)
    free_port port http_port metrics_port

    # It would otherwise ask its makers for the latest version.
    serve temporal TEMPORAL_VERSION_CHECK_DISABLED=1 "$temporal" server start-dev --headless \
        --ip=127.0.0.1 --port="$port" --http-port="$http_port" --metrics-port="$metrics_port" \
        --dynamic-config-value=frontend.enableServerVersionCheck=false --namespace=other

    offer "$temporal"
    export PIPESHED_TEST_TEMPORAL=127.0.0.1:$port
}

temporal_wait() {
    await temporal env -i HOME="$data" "$data/bin/temporal" operator namespace describe \
        --address="$PIPESHED_TEST_TEMPORAL" --namespace=other
}
