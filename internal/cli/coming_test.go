package cli

import "testing"

func TestARecordedClusterAtAComingVersion(t *testing.T) {
	inFolder(t, map[string]string{
		"prod.yaml":   call{args: "capabilities --kube-version 1.21 -a example.com/v1/Widget"}.run(t).exits(0).stdout,
		"config.yaml": configHeader + "capabilities: prod.yaml\nkubeVersion: 1.34\n",
	})
	for _, c := range []call{
		{args: "--capabilities prod.yaml --kube-version 1.34"},
		{env: "CHARTSHIM_CAPABILITIES=prod.yaml CHARTSHIM_KUBE_VERSION=1.34"},
		{args: "--config config.yaml"},
	} {
		c.stdin = oldCronJob
		c.run(t).exits(0).prints(newCronJob)
		c.args += " capabilities"
		wantIn(t, c.run(t).exits(0).stdout, "kubeVersion: v1.34.0", "example.com/v1/Widget")
	}
	call{args: "--capabilities prod.yaml", env: "CHARTSHIM_KUBE_VERSION=1.34", stdin: oldCronJob}.run(t).exits(0).prints(oldCronJob)
	call{args: "--capabilities prod.yaml --kube-version 1.20", stdin: oldCronJob}.run(t).exits(2, "1.20 is no coming version").prints("")
}
