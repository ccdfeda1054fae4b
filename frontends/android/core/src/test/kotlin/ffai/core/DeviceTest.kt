package ffai.core

import ffai.api.queryengine.AnswerPermissionRequest
import ffai.api.queryengine.CancelTurnRequest
import ffai.api.queryengine.QueryEngineService
import ffai.api.tooldispatch.AttachDeviceRequest
import ffai.api.tooldispatch.DeviceService
import java.awt.image.BufferedImage
import java.io.ByteArrayOutputStream
import javax.imageio.ImageIO
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertTrue
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.filterNotNull
import kotlinx.coroutines.flow.first
import kotlinx.serialization.json.JsonObject

private const val PURPOSE = """{"purpose": "To help"}"""

private suspend fun Client.shown() = apply {
    app.visible.value = true
    device.online.first { it }
}

private suspend fun Client.asked() = device.consents.question.filterNotNull().first()

private fun Stage.calling(tool: String, input: String) = script("Use $tool", """{"calls": [{"tool": "$tool", "input": $input}]}""")

private suspend fun Stage.outcome(session: String) = elsewhere.finished(session).turns.single().items.filterIsInstance<Item.Tool>().single().result!!

class DeviceTest {
    @Test
    fun `a task asks each time, whatever was remembered`() = staged {
        val client = signedIn().shown()
        val message = calling("Location.get", PURPOSE)
        val session = client.begin(message)
        client.asked().answer(Consent.Always)
        outcome(session)
        asUser("/api/tasks", """{"title": "Locate", "prompt": "$message"}""")
        assertTrue(client.asked().run { unattended && !mayRemember })
        assertEquals(listOf("locate"), phone.noted)
        client.asked().answer(Consent.Once)
        eventually { phone.noted == listOf("locate", "locate") }
    }

    @Test
    fun `the phone attaches again if an earlier attachment arrives late, and a new sign-in stops the last`() = staged {
        val client = signedIn().shown()
        elsewhere.call(DeviceService.attachDevice, AttachDeviceRequest(client.device.id, "Late", "mobile", "android"))
        val list = Route("GET", "/api/devices", JsonObject.serializer(), JsonObject.serializer())
        eventually { elsewhere.call(list, JsonObject(emptyMap())).objects("devices").single().text("name") == phone.name }
        client.app.enter(client.account)
        client.stopped()
        client.app.client.value!!.shown()
    }

    @Test
    fun `a tool runs only with consent, which can be remembered and revoked`() = staged {
        val client = signedIn().shown()
        val message = calling("Location.get", PURPOSE)
        val refused = client.begin(message)
        assertEquals("To help", client.asked().detail)
        client.asked().answer(Consent.Refuse)
        assertTrue(outcome(refused).isError)
        assertEquals(emptyList(), phone.noted)

        val allowed = client.begin(message)
        client.asked().answer(Consent.Always)
        assertContains(outcome(allowed).output, "121.47")
        val restarted = launch().client.value!!.shown()
        assertContains(outcome(restarted.begin(message)).output, "121.47")

        restarted.device.consents.revoke(PhoneTool.Location)
        val cancelled = restarted.begin(message)
        restarted.asked()
        elsewhere.call(QueryEngineService.cancelTurn, CancelTurnRequest(cancelled))
        restarted.device.consents.question.first { it == null }
        assertEquals(listOf("locate", "locate"), phone.noted)
    }

    @Test
    fun `a photograph reaches the model once, though the camera hid the app and the network failed`() = staged {
        val client = signedIn().shown()
        val taken = CompletableDeferred<Unit>()
        phone.photo = {
            phone.noted += "photograph"
            client.app.visible.value = false
            network("offline")
            taken.complete(Unit)
            ByteArrayOutputStream().also { ImageIO.write(BufferedImage(64, 64, BufferedImage.TYPE_INT_RGB), "jpeg", it) }.toByteArray()
        }
        val message = calling("Camera.capture", PURPOSE)
        val session = client.begin(message)
        client.asked().answer(Consent.Always)
        taken.await()
        client.device.online.first { !it }
        network("online")
        assertEquals(1, outcome(session).images)
        assertEquals("1", seen("prompts").last { message in it.toString() }.text("images"))
        assertEquals(listOf("photograph"), phone.noted)
        assertEquals(emptySet(), client.device.consents.remembered.value)
        client.device.online.first { !it }
    }

    @Test
    fun `the clipboard and notifications work`() = staged {
        val client = signedIn().shown()
        for ((tool, input) in mapOf("Clipboard.read" to "{}", "Clipboard.write" to """{"text": "茶"}""", "Notify.push" to """{"title": "Ready"}""")) {
            val session = client.begin(calling(tool, input))
            if (tool == "Clipboard.write") {
                val request = elsewhere.until(session) { openRequests.isNotEmpty() }.openRequests.single()
                client.server.call(QueryEngineService.answerPermission, AnswerPermissionRequest(session, request.toolUseId, "allow"))
            }
            client.asked().answer(Consent.Once)
            assertEquals(false, outcome(session).isError, tool)
        }
        assertEquals(listOf("read", "write 茶", "notify Ready"), phone.noted)
    }

    @Test
    fun `a call is not run again after the app was killed in the middle of it`() = staged {
        val client = signedIn().shown()
        phone.photo = {
            phone.noted += "photograph"
            awaitCancellation()
        }
        val session = client.begin(calling("Camera.capture", PURPOSE))
        client.asked().answer(Consent.Once)
        eventually { phone.noted.isNotEmpty() }
        network("offline")
        val restarted = launch().client.value!!
        network("online")
        restarted.shown()
        assertTrue(outcome(session).isError)
        assertEquals(listOf("photograph"), phone.noted)
    }
}
