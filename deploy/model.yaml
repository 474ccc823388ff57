# The scripted model, for the shards of live-runs. Point the worker at http://conform-model:8099.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: conform-model
spec:
  replicas: 1 # it keeps nothing between requests, so there may be more
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: conform-model
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: model
          image: conform # as in job.yaml
          imagePullPolicy: IfNotPresent
          workingDir: /config
          args: [model, "--listen=0.0.0.0:8099"]
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - name: config # conform.yaml, for the pace and the recipes
          configMap: {name: conform-config, optional: true}
---
apiVersion: v1
kind: Service
metadata:
  name: conform-model
spec:
  selector:
    app.kubernetes.io/name: conform-model
  ports:
    - {name: http, port: 8099}
