# One load test as three shards. docs/reference/kubernetes.md says how to run it and collect the results.
apiVersion: batch/v1
kind: Job
metadata:
  name: conform-load
spec:
  completionMode: Indexed
  completions: 3 # these two and SHARDS below are one number
  parallelism: 3
  # A shard that fails has already sent load, so it is not run again, and the others go on.
  backoffLimitPerIndex: 0
  podReplacementPolicy: Failed
  activeDeadlineSeconds: 7200
  template:
    metadata:
      labels:
        app.kubernetes.io/name: conform-load
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 120 # to remove the runs in flight
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: conform-load
      containers:
        - name: shard
          image: conform # the image of the Dockerfile, under the name that your cluster pulls it by
          imagePullPolicy: IfNotPresent
          workingDir: /config
          args:
            - load
            - $(SCENARIO)
            - --target=$(TARGET)
            - --rate=$(RATE)
            - --duration=$(DURATION)
            - --slo=$(SLO)
            - --start-at=$(START_AT)
            - --shard=$(JOB_COMPLETION_INDEX)/$(SHARDS)
            - --out=/out
            - --json
          env:
            - {name: SHARDS, value: "3"}
          envFrom:
            - configMapRef: {name: conform-load} # SCENARIO, TARGET, RATE, DURATION, SLO, START_AT
            - secretRef: {name: conform-credentials} # CONFORM_TOKEN, and whatever conform.yaml reads
          resources:
            # No CPU limit: a throttled generator would add its own pauses to the latencies.
            requests: {cpu: "2", memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: out, mountPath: /out}
      volumes:
        - name: config # conform.yaml, if the test needs one
          configMap: {name: conform-config, optional: true}
        - name: out
          emptyDir: {sizeLimit: 256Mi}
