package ffai.screens

import androidx.compose.material3.darkColorScheme
import androidx.compose.material3.lightColorScheme
import androidx.compose.runtime.CompositionLocalProvider
import androidx.compose.ui.graphics.asSkiaBitmap
import androidx.compose.ui.graphics.toComposeImageBitmap
import androidx.compose.ui.platform.LocalDensity
import androidx.compose.ui.test.DesktopComposeUiTest
import androidx.compose.ui.test.ExperimentalTestApi
import androidx.compose.ui.test.SemanticsMatcher
import androidx.compose.ui.test.SemanticsNodeInteraction
import androidx.compose.ui.test.assertIsNotEnabled
import androidx.compose.ui.test.hasClickAction
import androidx.compose.ui.test.hasContentDescription
import androidx.compose.ui.test.hasText
import androidx.compose.ui.test.isEnabled
import androidx.compose.ui.test.onFirst
import androidx.compose.ui.test.performClick
import androidx.compose.ui.test.performScrollTo
import androidx.compose.ui.test.performTextInput
import androidx.compose.ui.test.runDesktopComposeUiTest
import androidx.compose.ui.unit.Density
import ffai.api.inbox.ListNotificationsRequest
import ffai.api.inbox.NotificationService
import ffai.core.App
import ffai.core.Entering
import ffai.core.Page
import ffai.core.Picked
import ffai.core.Route
import ffai.core.Stage
import ffai.core.objectOrNull
import ffai.core.text
import java.io.File
import java.util.Locale
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import org.jetbrains.skia.Image
import org.junit.Assume.assumeTrue

private object Desktop : Platform {
    override fun decode(picture: ByteArray) = Image.makeFromEncoded(picture).toComposeImageBitmap()

    override fun openSettings() = Unit
}

/** Somebody who reads and taps the screens. */
@OptIn(ExperimentalTestApi::class)
private class Hand(private val ui: DesktopComposeUiTest) {
    fun find(matcher: SemanticsMatcher): SemanticsNodeInteraction {
        try {
            ui.waitUntil(60_000) { ui.onAllNodes(matcher).fetchSemanticsNodes().isNotEmpty() }
        } catch (failure: Throwable) {
            picture("failure")
            throw AssertionError("nothing on the screen has ${matcher.description}", failure)
        }
        return ui.onAllNodes(matcher).onFirst()
    }

    fun until(holds: () -> Boolean) = ui.waitUntil(60_000, holds)

    fun see(text: String) = find(hasText(text, substring = true))

    fun tap(label: String) = find(hasText(label) or hasContentDescription(label)).performClick()

    fun say(text: String) {
        find(hasText(t("Message", "输入消息"))).performTextInput(text)
        tap(t("Send", "发送"))
    }

    fun picture(name: String) {
        ui.waitForIdle()
        val file = File(System.getProperty("pictures"), "$name.png").apply { parentFile.mkdirs() }
        file.writeBytes(Image.makeFromBitmap(ui.captureToImage().asSkiaBitmap()).encodeToData()!!.bytes)
    }
}

@OptIn(ExperimentalTestApi::class)
private fun onPhone(locale: Locale = Locale.US, dark: Boolean = false, height: Int = 850, start: Stage.() -> App = { signedIn().app }, test: Hand.(Stage, App) -> Unit) = Stage().use { stage ->
    Locale.setDefault(locale)
    val app = stage.start().apply { visible.value = true }
    runDesktopComposeUiTest(390 * 2, height * 2) {
        setContent { CompositionLocalProvider(LocalDensity provides Density(2f)) { Root(app, Desktop, if (dark) darkColorScheme() else lightColorScheme()) } }
        Hand(this).test(stage, app)
    }
}

private const val MARKDOWN = "## Stock\n\nTea is **low**, see [the list](https://example.com/list). <b>Not bold</b>\n\n| Item | Left |\n|---|---|\n| Green tea | 4 |\n| 大米 | 120 |\n\n1. Order `tea`\n2. Check again"

private const val DISPLAY = """{"op": "init", "surfaceId": "sales", "title": "Sales by region",
  "data": {"rows": [{"region": "North", "total": 1200}, {"region": "华南", "total": 950}]},
  "root": {"type": "Column", "children": [
    {"type": "Text", "content": "The **North** leads.", "style": "markdown"},
    {"type": "Table", "rowsRef": "rows", "columns": [{"key": "region", "title": "Region"}, {"key": "total", "title": "Total"}]},
    {"type": "Chart", "title": "Totals", "dataRef": "rows", "spec": {"mark": "bar", "encoding": {"x": {"field": "region", "type": "nominal"}, "y": {"field": "total", "type": "quantitative"}}}},
    {"type": "Diff", "before": "tea: 4\nrice: 9", "after": "tea: 40\nrice: 9"},
    {"type": "Form", "onSubmitTool": "shop__stock", "submitLabel": "Check", "fields": [{"name": "count", "label": "Count", "type": "number", "required": true},
      {"name": "item", "label": "Item", "type": "select", "options": ["tea", "rice"], "default": "tea"}, {"name": "urgent", "label": "Urgent", "type": "boolean"}]},
    {"type": "Row", "children": [{"type": "Button", "label": "Recount", "onClickTool": "shop__stock", "args": {"reply": "Counted again"}}]}]}}"""

class ScreensTest {
    @Test
    fun `sign in, write offline, read a streaming answer and approve`() = onPhone(start = { launch() }) { stage, app ->
        find(hasText("Your company's FFAI address")).performTextInput(stage.url)
        tap("Continue")
        see("Approve this code")
        picture("sign-in")
        stage.asUser("/api/device/answer", """{"userCode": "${(app.entering.value as Entering.Waiting).code}", "approve": true}""")
        see("No conversations")

        tap("New chat")
        stage.network("offline")
        say(stage.script("What is low?", """{"text": ${JsonPrimitive(MARKDOWN)}}""", """{"hold": "screens", "calls": [{"tool": "order", "input": {"item": "green tea", "count": 40}}]}""", """{"text": "Ordered."}"""))
        see("Waiting to be sent")
        stage.network("online")
        see("Check again")
        see("<b>Not bold</b>")
        picture("streaming")
        stage.release("screens")
        see("item: green tea")
        picture("approval")

        tap("Back")
        until { runBlocking { stage.elsewhere.call(NotificationService.listNotifications, ListNotificationsRequest()) }.notifications.isNotEmpty() }
        tap("Inbox")
        see("Waiting for you")
        picture("inbox")
        see("Waiting for you").performClick()
        tap("Allow")
        see("Ordered.")
        tap("Copy")
        tap("shop__order")
        see("Order 1001 placed")
        assertContains(stage.phone.noted, "write $MARKDOWN\n\nOrdered.")
        picture("answered")
    }

    @Test
    fun `a display's form and button call tools, and it is saved to the library`() = onPhone(height = 1500) { stage, app ->
        tap("New chat")
        say(stage.script("Show sales", """{"calls": [{"tool": "Display_render", "input": $DISPLAY}]}""", """{"text": "Drawn."}"""))
        see("Copy")
        see("+tea: 40")
        see("The chart could not be drawn")
        picture("display")
        find(hasText("Check")).assertIsNotEnabled()
        see("Count *").performTextInput("0123456789")
        tap("Save")
        see("In the library")
        tap("Check")
        see("shop__stock")
        see("Recount").performScrollTo().performClick()
        until { stage.seen("calls").any { "Counted again" in it.toString() } }
        assertEquals(1, stage.seen("calls").count { it["input"] == objectOrNull("""{"count":123456789,"item":"tea","urgent":false}""") })

        tap("Back")
        tap("Library")
        tap("Sales by region")
        see("华南")
        find(hasText("Recount")).assertIsNotEnabled()

        val saved = (app.navigation.stack.value.last() as Page.Artifact).id
        app.navigation.open(Page.Chat())
        say(stage.script("Link it", """{"calls": [{"tool": "Display_render", "input": {"op": "init", "surfaceId": "link", "root": {"type": "FileLink", "artifactId": "$saved", "label": "Last report"}}}]}"""))
        tap("Last report")
        see("华南")
    }

    @Test
    fun `a file is attached, outlasts a look at another page, reaches the model and opens again`() = onPhone { stage, app ->
        stage.phone.picked = listOf(Picked("库存 a+b&c.txt") { "Tea: 4".encodeToByteArray() }, Picked("program.bin") { byteArrayOf(0, 1, 2, -1, 0) })
        tap("New chat")
        tap("Attach files")
        see("库存 a+b&c.txt")
        see("program.bin")
        find(hasContentDescription("Send") and isEnabled())
        picture("attaching")
        app.navigation.open(Page.Settings)
        see("Sign out")
        app.navigation.back()
        tap("Send")
        see("Tea: 4")
        picture("attached")
        find(hasText("库存 a+b&c.txt") and hasClickAction()).performClick()
        until { "open 库存 a+b&c.txt: Tea: 4" in stage.phone.noted }
    }

    @Test
    fun `what hides or reorders text is spelled out`() = assertEquals("a\\u202Eb\\uE0041\u200D", literal("a\u202Eb\uDB40\uDC41\u200D"))

    @Test
    fun `a chart is the server's picture`() = onPhone(height = 1500) { stage, _ ->
        stage.asAdmin("/api/config/tools", """{"capabilities": [{"name": "browser", "enabled": true}]}""")
        val profile = Route("GET", "/api/browser-profile", JsonObject.serializer(), JsonObject.serializer())
        assumeTrue("the server has no sandbox with Chromium", runBlocking { stage.elsewhere.call(profile, JsonObject(emptyMap())) }.text("available") == "true")
        tap("New chat")
        say(stage.script("Show sales", """{"calls": [{"tool": "Display_render", "input": $DISPLAY}]}"""))
        find(hasContentDescription("Totals"))
        picture("chart")
    }

    @Test
    fun `in Chinese, answer a question, consent to a tool and revoke it`() = onPhone(Locale.SIMPLIFIED_CHINESE, dark = true) { stage, app ->
        until { app.client.value!!.device.online.value }
        tap("新对话")
        val question = """{"calls": [{"tool": "AskUserQuestion", "input": {"question": "要找哪种店？", "options": ["茶馆", "米店"]}}]}"""
        say(stage.script("附近有什么？", question, """{"calls": [{"tool": "Location.get", "input": {"purpose": "查找附近的茶馆"}}]}""", """{"text": "最近的茶馆在 **200 米**外。"}"""))
        tap("茶馆")
        picture("question")
        tap("回答")
        see("查找附近的茶馆")
        picture("consent")
        tap("始终允许")
        see("最近的茶馆")
        assertEquals(listOf("locate"), stage.phone.noted)
        tap("返回")
        see("附近有什么")
        picture("chats")
        tap("设置")
        picture("settings")
        tap("撤销")
        assertEquals(emptySet(), app.client.value!!.device.consents.remembered.value)
    }

    @Test
    fun `a task's request is answered on its page`() = onPhone { stage, _ ->
        val prompt = stage.script("Restock", """{"calls": [{"tool": "order", "input": {"item": "rice"}}]}""", """{"text": "Restocked."}""")
        stage.asUser("/api/tasks", """{"title": "Restock the rice", "prompt": "$prompt"}""")
        tap("Tasks")
        tap("Restock the rice")
        see("item: rice")
        picture("task")
        tap("Allow")
        see("Restocked.")
    }
}
