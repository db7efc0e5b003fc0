# A CNI add-on for the tests, shaped like the published ones. Host 10.77.0.N gives its pods 10.50.N.0/24, which the
# gateway does not route, so pods on two nodes talk only through the routes that this adds.
apiVersion: lab.invalid/v1
kind: Proxy # before its definition, and with a plural that cannot be guessed
metadata: { name: default }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: relays.lab.invalid }
spec:
  group: lab.invalid
  scope: Cluster
  names: { kind: Proxy, plural: relays }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
---
apiVersion: v1
kind: Namespace
metadata: { name: lab-network }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings, namespace: lab-network }
data:
  net-conf.json: '{ "Network": "10.50.0.0/16" }'
  cni.json: |
    { "cniVersion": "1.0.0", "name": "lab", "plugins": [{
      "type": "bridge", "bridge": "lab0", "isDefaultGateway": true, "hairpinMode": true,
      "ipam": { "type": "host-local", "subnet": "10.50.N.0/24" } }] }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: routes, namespace: lab-network }
spec:
  selector: { matchLabels: { app: routes } }
  template:
    metadata: { labels: { app: routes } }
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      terminationGracePeriodSeconds: 0
      tolerations: [{ operator: Exists, effect: NoSchedule }]
      initContainers:
        - name: install-cni
          image: lab.invalid/busybox:1
          env: &address [{ name: ADDRESS, valueFrom: { fieldRef: { fieldPath: status.hostIP } } }]
          command: [sh, -ec, 'sed "s/[.]N[.]/.${ADDRESS##*.}./" /settings/cni.json >/cni/10-lab.conflist']
          volumeMounts: [{ name: cni, mountPath: /cni }, { name: settings, mountPath: /settings }]
      containers:
        - name: routes
          image: lab.invalid/busybox:1
          env: *address
          securityContext: { capabilities: { add: [NET_ADMIN] } }
          command:
            - sh
            - -ec
            - |
              for n in $(seq 11 20); do
                [ $n = ${ADDRESS##*.} ] || ip route replace 10.50.$n.0/24 via 10.77.0.$n
              done
              exec sleep 1000000
      volumes:
        - { name: cni, hostPath: { path: /etc/cni/net.d } }
        - { name: settings, configMap: { name: settings } }
